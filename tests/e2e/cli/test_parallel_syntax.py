"""GNU parallel's placeholders and lists, exported functions, and --dry-run."""

import shlex
import shutil

import pytest

PATHS = [
    "d/a.txt",
    "a.b.c",
    "d.x/a",
    "/a",
    "/",
    "a/b/",
    ".rc",
    "d/.rc",
    "a.",
    "a//b",
    "it's $x.y z",
]
PARTS = """\
[d/a][a.txt][d][a]
[a.b][a.b.c][.][a.b]
[d.x/a][a][d.x][a]
[/a][a][/][a]
[/][][/][]
[a/b/][][a][]
[][.rc][.][]
[d/][.rc][d][]
[a][a.][.][a]
[a//b][b][a][b]
[it's $x][it's $x.y z][.][it's $x]
"""
LISTS = [
    ("{1}{2} ::: a b ::: 1 2", "[a1][a2][b1][b2]"),
    ("{1}{2} ::: a b c :::+ 1 2", "[a1][b2]"),
    ("{1}{2}{3} ::: a b ::: 1 2 :::+ x y z", "[a1x][a2y][b1x][b2y]"),
    ("{1}{2}{3} ::: a b c :::+ 1 2 3 :::+ x", "[a1x]"),
    ("{1}{2}{3} ::: a b :::+ 1 2 ::: x y", "[a1x][a1y][b2x][b2y]"),
    ("{} :::: gap", "[x][][y]"),
    ("{1}{2} :::: two two", "[11][12][21][22]"),
    ("{1}{2}{3} ::: a b ::::+ two two", "[a11][b22]"),
    ("{2}{1} :::: - ::: a", "[ai][aj]"),
    ("{} x{/}y ::: d/a ::: 'e/b c'", "[d/a][e/b c][xa][b cy]"),
    ("{1.} {2/} {1//} {2/.} {-1} {-2/} {#} ::: d/a.x ::: e/b.y", "[d/a][b.y][d][b][e/b.y][a.x][1]"),
    ("{1} {-1.} ::: a.x", "[a.x][a]"),
]


def write_lists(lab):
    (lab.work / "gap").write_text("x\n\ny\n")
    (lab.work / "two").write_text("1\n2")


def test_parts_of_a_path(lab):
    command = ("printf", r"[%s][%s][%s][%s]\n", "{.}", "{/}", "{//}", "{/.}")
    assert lab.jm("run", *command, ":::", *PATHS).out == PARTS
    script = r"""printf '[%s][%s][%s][%s]\n' {.} "{/}" '{//}' "$(printf %s {/.})" """
    assert lab.jm("run", "--shell", script, ":::", *PATHS).out == PARTS
    printed = lab.jm("run", "--dry-run", "--shell", script, ":::", *PATHS).out
    assert lab.run("sh", input=printed).out == PARTS


def test_lists_combine_and_pair_up(lab):
    write_lists(lab)
    for line, expected in LISTS:
        words = shlex.split(line)
        assert lab.jm("run", "printf", "[%s]", *words, input="i\nj\n").out == expected, line
        script = lab.jm("run", "--shell", "printf '[%s]'", *words, input="i\nj\n")
        assert script.out == expected, line
        printed = lab.jm("run", "--dry-run", "printf", "[%s]", *words, input="i\nj\n").out
        assert lab.run("sh", input=printed).out == expected, line


@pytest.mark.skipif(not shutil.which("parallel"), reason="needs GNU parallel")
def test_gnu_parallel_gives_the_expected_values_too(lab):
    write_lists(lab)
    words = ("printf", r"[%s][%s][%s][%s]\n", "{.}", "{/}", "{//}", "{/.}", ":::", *PATHS)
    assert lab.run("parallel", "-kq", *words).out == PARTS
    for line, expected in LISTS:
        done = lab.run("parallel", "-kq", "printf", "[%s]", *shlex.split(line), input="i\nj\n")
        assert done.out == expected, line


def test_several_lists_in_reports_replay_and_inner_scripts(lab):
    done = lab.jm("run", "sh", "-c", 'echo {} "$JM_ITEM"', ":::", "a", "b", ":::", "1")
    assert (done.out, done.err) == ("a 1 a 1\nb 1 b 1\n", "")
    assert lab.tasks("last")[1]["values"] == {"1": "b", "2": "1"}
    assert lab.jm("replay", "last", 2).out == "b 1 b 1\n"


def test_a_huge_product_is_counted_and_long_lists_are_not_refused(lab):
    numbers = range(1000)
    lab.jm("submit", "--hold", "echo", "{}", ":::", *numbers, ":::", *numbers, ":::", *range(500))
    assert lab.status("last")["tasks"]["total"] == 500_000_000
    assert lab.jm("replay", "last", 500_000_000).out == "999 999 499\n"
    lab.jm("destroy", "last")
    long = "".join(f"{number:01000}\n" for number in range(5000))
    lab.jm("submit", "--hold", "echo", "{}", "::::", "-", ":::", "a", "b", input=long)
    assert lab.jm("replay", "last", 10000).out == f"{4999:01000} b\n"


def test_parts_of_named_values(lab):
    done = lab.jm("run", "--grid", "f=d/a.x", "echo", "{f.}", "{f/.}", "{f//}")
    assert (done.out, done.err) == ("d/a a d\n", "")
    done = lab.jm(
        "run", "--table", "-", "echo", "{reads/.}", "{No.}", input="Reads,No.\nd/a.fq,7\n"
    )
    assert (done.out, done.err) == ("a 7\n", "")


def test_braces_of_other_languages_stay_or_are_named(lab):
    done = lab.jm("run", "echo", "a{1}", "{.}", "{%}")
    assert (done.out, done.err) == ("a{1} {.} {%}\n", "")
    done = lab.jm(
        "run",
        "sh",
        "-c",
        "echo ${1}${#} {2} | awk '{print $1, $2}'",
        "-",
        "own",
        ":::",
        "a",
        ":::",
        "b",
    )
    assert (done.out, done.err) == ("own1 b\n", "")
    done = lab.jm("run", "--shell", "set -- own; echo ${1} {1}", ":::", "a")
    assert (done.out, done.err) == ("own a\n", "")
    done = lab.jm("run", "echo", "{}", "a{2}", "{..}", "{+/}", ":::", "x")
    assert done.out == "x a{2} {..} {+/}\n"
    assert all(f"{name} stays as typed" in done.err for name in ("{2}", "{..}", "{+/}"))
    assert "{1} stays as typed" in lab.jm("run", "--grid", "a=1", "echo", "{a}", "{1}").err
    assert "{1} is the task's item" in lab.jm("run", "echo", "[0-9]{1}", "{}", ":::", "x").err
    assert "not appended" in lab.jm("run", "echo", ":::", "x").err
    assert "--each-line -" in lab.jm("run", "echo", "{}", input="a\nb\n").err
    assert lab.jm("run", "--no-shell", "echo", "{}{%}", ":::", "x").out == "x{%}\n"


def test_placeholders_fill_typed_variables_and_not_inherited_ones(lab):
    flags = ("--env", "OUT={/.}-{#}", "--env", "JSON")
    done = lab.jm("run", *flags, "printenv", "OUT", "JSON", ":::", "d/a.x", env={"JSON": "{}"})
    assert (done.out, done.err) == ("a-1\n{}\n", "")
    assert lab.jm("replay", "last", 1).out == done.out


def test_an_exported_function_is_called_by_bash(lab):
    function = 'greet() { local all=("$@"); echo "hi {} ${all[0]} $#"; }; export -f greet'
    options = {"prefix": ("bash", "-c", f'{function}; exec "$@"', "bash")}
    for command in (
        ("greet", "{}"),
        ("--shell", "greet {} | cat"),
        ("--shell", r"x=$'\'{}\t'; greet " + '"${x:1:-1}"'),
    ):
        done = lab.jm("run", "--env", "greet", *command, ":::", "a; $(b) '", **options)
        assert done.out == "hi {} a; $(b) ' 1\n"
    done = lab.jm("run", "--env", "greet", "bash", "-c", "greet {}", ":::", "a", **options)
    assert done.out == "hi {} a 1\n"


def test_a_shipped_task_gets_the_files_that_its_parts_name(lab):
    for name in ("a.fq", "a.idx", "b.fq", "b.idx", "ref"):
        (lab.work / name).write_text(name + "\n")
    command = ("sh", "-c", 'cat "$@"; ls', "-", "{1.}.idx", ":::", "a.fq", "b.fq", ":::", "ref")
    done = lab.jm("run", "--scratch", *command)
    assert done.out.split() == ["a.idx", "a.fq", "a.idx", "ref", "b.idx", "b.fq", "b.idx", "ref"]


def test_a_dry_run_shows_commands_and_files_and_starts_nothing(lab):
    (lab.work / "a b.txt").write_text("12345")
    for verb in ("run", "submit"):
        flags = ("--dry-run", "--scratch", "--env", "OUT=r{#}", "--env", "KEY=secret")
        done = lab.jm(
            verb, *flags, "--after", "absent", "cp", "{}", "{.}.bak", ":::", "a b.txt", "c"
        )
        assert done.out == "OUT=r1 cp 'a b.txt' 'a b.bak'\nOUT=r2 cp c c.bak\n"
        assert "would send 'a b.txt' (5 B" in done.err and " KEY" in done.err
        assert "secret" not in done.err
    steps = """steps = {
        second = { command = "echo {1}{2} > x"; items = (["a", "b c"], ["1"]); after = "first"; };
        first = { command = ["echo", "{.}"]; items = ["::::", "list"]; };
    };"""
    (lab.work / "list").write_text("x.y\n")
    expected = "echo x\necho a1 > x\necho 'b c'1 > x\n"
    assert lab.jm("flow", "run", "-", "--dry-run", input=steps).out == expected
    assert lab.jm("flow", "submit", "-", input="dry_run = true;" + steps).out == expected
    assert not list(lab.home.rglob("lock"))
    assert sorted(path.name for path in lab.work.iterdir()) == ["a b.txt", "list"]
