"""jm plan: its input formats, errors and charts. tests/unit/test_plan.c covers the algorithms."""

import json
import xml.etree.ElementTree as ElementTree

import pytest

STG = "3\n0 0 0\n1 4 1 0\n2 5 1 0\n3 2 2 1 2\n4 0 1 3\n# a comment\n"


@pytest.fixture
def plan(lab, tmp_path):
    def run(graph, *flags, status=0):
        text = graph if isinstance(graph, str | bytes) else json.dumps(graph)
        path = tmp_path / "graph"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return lab.jm("plan", path, *flags, status=status)

    return run


def planned(plan, graph, *flags):
    return json.loads(plan(graph, "--json", *flags).out)


def pair(first, second, **machine):
    """Two tasks that are quick only on those two of three processors."""

    def only(processor):
        return [1 if p == processor else 1000 for p in range(3)]

    return {
        "tasks": [{"id": "a", "times": only(first)}, {"id": "b", "times": only(second)}],
        "edges": [{"from": "a", "to": "b", "data": 12}],
        "machine": {"speeds": [1, 1, 1], **machine},
    }


@pytest.mark.parametrize(
    ("graph", "delay"),
    [
        (pair(0, 0), 0),
        (pair(0, 2), 12),
        (pair(0, 2, rate=4, message_startup=2), 5),
        (pair(0, 2, rate=4, message_startup=2, links=[[0, 1], [1, 2]]), 10),
        (pair(2, 0, message_startup=[1, 2, 3]), 15),
        (pair(2, 0, message_startup=[1, 2, 3], links=[[0, 1], [1, 2]]), 30),
        (pair(0, 2, links=[[0, 1, 6], [1, 2, 3, 7]]), 13),
    ],
)
def test_an_edge_costs_what_the_machine_says(plan, graph, delay):
    assert planned(plan, graph)["makespan"] == pytest.approx(2 + delay)


def test_speeds_and_start_ups_and_their_replacement_by_processors(plan):
    graph = {
        "tasks": [{"id": 7, "work": 12}],
        "machine": {"speeds": [1, 2, 4], "process_startup": [0, 1, 5]},
    }
    assert planned(plan, graph) == {
        "makespan": 7,
        "lower_bound": 7,
        "proven_optimal": True,
        "critical_path": ["7"],
        "tasks": [{"id": "7", "processor": 1, "start": 0, "end": 7}],
    }
    assert planned(plan, graph, "--processors", 2)["makespan"] == 12


def test_heft_gives_a_tie_to_the_task_listed_first_despite_rounding(plan):
    tasks = [{"id": "a", "work": 0.3}, {"id": "b", "work": 0.1}, {"id": "c", "work": 0.2}]
    graph = {"tasks": tasks, "edges": [{"from": "b", "to": "c"}]}
    assert planned(plan, graph, "--processors", 1, "--algorithm", "heft")["tasks"][0]["start"] == 0


@pytest.mark.parametrize(
    "text",
    [
        STG,
        "\ufeff" + STG.replace("\n", "\r\n"),
        STG.replace("\n", "\r").replace(" ", "\t"),
        "# title\n\n" + STG.replace("\n", " \n\n"),
    ],
)
def test_stg_however_it_is_saved(plan, text):
    result = planned(plan, text, "--processors", 2)
    assert (result["makespan"], result["critical_path"]) == (7, ["2", "3"])
    assert [task["id"] for task in result["tasks"]] == ["1", "2", "3"]


def test_stg_with_communication_costs(plan):
    text = "3\n0 0 0\n1 4 1\n0 0\n2 5 1\n0 0\n3 2 2\n1 3\n2 9\n4 0 1\n3 0\n"
    assert planned(plan, text, "--processors", 2)["makespan"] == 9


def test_wfformat_moves_files_at_once_unless_given_a_rate(plan):
    tasks = [
        {"id": "split", "children": ["x"], "outputFiles": ["in", "log"]},
        {"id": "x", "parents": ["split"], "inputFiles": ["in"]},
        {"id": "y", "parents": ["split"], "inputFiles": ["in", "reference"]},
    ]
    files = [{"id": name, "sizeInBytes": 3072} for name in ("in", "log", "reference")]
    runs = [{"id": "split"}, *({"id": name, "runtimeInSeconds": 10} for name in "xy")]
    graph = {
        "workflow": {
            "specification": {"tasks": tasks, "files": files},
            "execution": {"tasks": runs},
        }
    }
    assert planned(plan, graph, "--processors", 2)["makespan"] == 10
    assert planned(plan, graph, "--processors", 2, "--rate", "1K")["makespan"] == 13


def three(*edges, **rest):
    return {
        "tasks": [{"id": name, "work": 1} for name in ("alpha", "beta", "gamma")],
        "edges": [{"from": a, "to": b} for a, b in edges],
        "machine": {"speeds": [1, 1, 1]},
        **rest,
    }


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        (
            three(("alpha", "beta"), ("beta", "gamma"), ("gamma", "alpha")),
            "cycle, so none can start: alpha -> beta -> gamma -> alpha",
        ),
        (three(("beta", "beta"), ("beta", "alpha")), "start: beta -> beta"),
        (three(("alpha", "gama")), "edges[0]: there is no task 'gama'; did you mean 'gamma'?"),
        (three(tasks=[{"id": "a", "work": -1}]), "task 'a': 'work' must be a number from 0"),
        (three(tasks=[{"id": "a", "work": "3"}]), 'without quotes, not "3"'),
        (three(tasks=[{"id": "a"}]), "needs 'work' or 'times'"),
        (three(tasks=[{"id": "a", "times": [1]}]), "1 numbers, but there are 3 processors"),
        (three(tasks=[{"id": 1, "work": 1}, {"id": "1", "work": 1}]), "already a task '1'"),
        (three(tasks=[]), "no tasks"),
        (three(egdes=[]), "unknown key 'egdes'"),
        (three(machine=None), "give --processors"),
        (three(machine={"speeds": [1, 0]}), "speed of processor 1 must be above 0"),
        (three(machine={"speeds": [1], "rate": 0}), "'rate' must be above 0"),
        (three(machine={"speeds": [1, 1], "links": [[0, 2]]}), "from 0 to 1"),
        (three(machine={"speeds": [1, 1, 1], "links": [[0, 1]]}), "joins processors 0 and 2"),
        ('{"tasks": [\n,]}', "line 2, column 1"),
        ({"workflow": {"tasks": []}}, "WfFormat 1.5"),
        (STG.replace("2 1 2", "2 1 9"), "line 5: there is no task 9"),
        (STG.replace("2 1 2", "2 1"), "task 3 has 2 parents but lists 1"),
        (STG.replace("1 4", "1 4,5"), "line 3: '4,5' is not a number"),
        (STG.replace("3", "9", 1), "ends early"),
        (STG.encode("utf-16"), "UTF-16"),
    ],
)
def test_wrong_input_is_named(plan, graph, words):
    assert words in plan(graph, status=2).err


def test_wrong_flags_are_named_and_the_graph_is_kept(plan, tmp_path):
    assert "choose from auto, hlf" in plan(three(), "--algorithm", "hfet", status=2).err
    assert "needs 2 processors" in plan(three(), "--algorithm", "coffman-graham", status=2).err
    assert "overwrite" in plan(three(), "--gantt", tmp_path / "graph", status=2).err


def test_names_stay_text_in_both_charts(plan, tmp_path):
    name = "<script>&'\x1b[2J\uffff"
    svg = tmp_path / "plan.svg"
    out = plan(three(tasks=[{"id": name, "work": 5}]), "--gantt", svg).out
    assert "5 (proven optimal)" in out
    assert "[<script>&'\\x1b[2J" in out
    assert "\x1b" not in out
    elements = list(ElementTree.parse(svg).iter())
    assert not any("script" in element.tag for element in elements)
    assert any((element.text or "").startswith("<script>&'") for element in elements)


@pytest.mark.parametrize("before", ["// a graph\n", "```json\n"])
def test_what_stands_before_json_is_named(lab, before):
    text = before + '{"tasks": [{"id": "steps", "work": 1}]}'
    assert "line 1, column 1 is not valid JSON" in lab.jm("plan", "-", input=text, status=2).err
