"""Every way of making tasks, from clean input and from bad."""

import pytest
from harness import numbered


def test_each_way_of_making_tasks(lab):
    def run(*argv, **options):
        done = lab.jm("run", *argv, **options)
        assert done.err == ""
        return done.out

    (lab.work / "t.csv").write_text("name,read file\nann,a 1.fq\nbo,b.fq\n")
    assert run("--", "echo", "{}", "{#}") == "{} 1\n"
    assert run("echo", "--retries") == "--retries\n"
    assert run("--array", "0-20:10", "--", "echo", "{#}:{}") == "1:0\n2:10\n3:20\n"
    assert run("--array=1,5,7-8", "--", "echo", "{}") == "1\n5\n7\n8\n"
    assert run("--", "echo", "<{}>", ":::", "a b", "", "--") == "<a b>\n<>\n<-->\n"
    grid = ("--grid", "a=x,y", "--grid", "b=1-2")
    assert run(*grid, "--", "echo", "{a}{b}{other}").split() == [
        f"{a}{b}{{other}}" for a in "xy" for b in "12"
    ]
    assert run("--table", "t.csv", "--", "echo", "{name}:{read file}") == "ann:a 1.fq\nbo:b.fq\n"
    assert run("--each-line", "-", "--", "echo", "{}", input=numbered(300)) == numbered(300)
    assert run("--shell", "--", "echo '{}' | tr a b", ":::", "$(a);'") == "$(b);'\n"


def test_a_list_loses_only_its_bom_line_ends_and_empty_lines(lab):
    saved = b'\xef\xbb\xbfa\r\n\r\n b \r# c,"d"\n\n\xff\t'
    done = lab.jm("run", "--each-line", "-", "--", "printf", "<%s>", "{}", input=saved)
    assert done.stdout == b'<a>< b ><# c,"d"><\xff\t>'


def test_a_table_from_a_spreadsheet(lab):
    saved = '\ufeffTrial, March;;\r\n;;\r\n Name ;Dose;\r\n"a;b";1,5;\r\n;;\r\nc;2;'
    done = lab.jm("run", "--table", "-", "--", "echo", "{name}", "{dose}", input=saved)
    assert done.out == "a;b 1,5\nc 2\n"
    assert "line 3 is the header" in done.err
    done = lab.jm("run", "--table", "-", "--", "echo", "{a}", input="a,b\nx,1\nTotal,1\n")
    assert "looks like a total" in done.err


def test_bad_input_submits_nothing_however_late_it_comes(lab, manager):
    for option, text, message in [
        ("--table", "a,b\n" + "1,2\n" * 100_000 + "3\n", "line 100002 has 1 of the 2 values"),
        ("--table", "ann,x\nbo,y\n", "no column for {a}"),
        ("--table", "a,b\n", "no rows"),
        ("--table", "a,b\n1,2\n".encode("utf-16"), "UTF-16"),
        ("--each-line", "x\n" * 100_000 + "y" * 200_000, "line 100001"),
        ("--each-line", "a\0b\0", "NUL"),
    ]:
        done = lab.jm("submit", option, "-", "--", "echo", "{a}", input=text, status=2)
        assert message in done.err
    assert lab.json("jobs") == []


def test_an_item_is_never_appended(lab):
    done = lab.jm("run", "--", "echo", ":::", "a")
    assert done.out == "\n"
    assert "$JM_ITEM" in done.err
    done = lab.jm("run", "--", "printenv", "JM_ITEM", ":::", "a")
    assert (done.out, done.err) == ("a\n", "")
    done = lab.jm("run", "--grid", "seed=1", "--", "echo", "{sede}")
    assert done.out == "{sede}\n"
    assert "did you mean {seed}" in done.err


@pytest.mark.parametrize(
    ("argv", "output"),
    [
        (["--", "grep", "-c", ">", "my genes"], "1\n"),
        (["--no-shell", "--", "echo", "a", "|", "b"], "a | b\n"),
        (["--", "./my genes"], "ran\n"),
    ],
)
def test_what_only_looks_like_a_script_runs_as_typed(lab, argv, output):
    program = lab.work / "my genes"
    program.write_text("#!/bin/sh\necho ran # >\n")
    program.chmod(0o755)
    assert lab.jm("run", *argv).out == output


def test_a_line_that_may_be_no_task_is_pointed_out(lab):
    def warnings(flag, text):
        (lab.work / "input").write_text(text)
        return lab.jm("submit", "--hold", flag, "input", "--", "printenv", "JM_ITEM").err

    assert "if it gives units" in warnings("--table", "name,dose\n,mg\nann,1.5\n")
    assert "units" not in warnings("--table", "name,dose,n\nbo,NA,1\nann,1.5,2\n")
    assert "line 2 looks like a Markdown fence" in warnings("--each-line", "a\n```\n")


def test_a_column_that_the_table_lacks_is_pointed_out(lab):
    (lab.work / "table").write_text("dose,n\n1,2\n")
    run = lab.jm("run", "--table", "table", "--", "echo", "{name}", "{dose}")
    assert run.out == "{name} 1\n"
    assert "no column for {name}" in run.err
