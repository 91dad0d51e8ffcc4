"""libjm's flow calls, where jm does not show what they do."""

from harness import BUILD


def test_an_interrupted_flow_is_removed_and_a_flow_is_submitted_once(lab, manager):
    (lab.work / "f.flow").write_text(
        'in_place = true; steps = { a = { command = "x"; }; b = { command = "y"; after = "a"; }; };'
    )
    assert lab.run(BUILD / "tests/flows", "f.flow").out.splitlines() == [
        "130|f.flow: step 'b': interrupted|nothing is submitted|0",
        "0|||2",
        "2|a flow is submitted once: open 'f.flow' again||2",
    ]
    assert [job["id"] for job in lab.json("jobs")] == [2, 3]
