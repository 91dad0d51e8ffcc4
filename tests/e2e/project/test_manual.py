"""The short examples of the README and the manual, as typed, with stand-ins for users' programs.
Longer ones are run beside the tests of their subjects."""

import hashlib
import os
import re
import sqlite3

import octave
import python
from harness import BUILD, ROOT, lines, manual_blocks, sanitized, until


def opening_blocks(path, language):
    """The examples above a page's first heading."""
    text = (ROOT / path).read_text().partition("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def write(lab, name, text):
    path = lab.work / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def program(lab, name, script):
    write(lab, name, f"#!/bin/sh\n{script}\n").chmod(0o755)


def shell(lab, example):
    """Programs in bin/ are on the PATH."""
    __tracebackhide__ = True
    return lab.run("sh", "-ec", example, env={"PATH": f"{lab.work}/bin:{lab.env['PATH']}"}).out


def last_output(lab):
    return lab.jm("output", "last", "--follow").out


def reads_make(lab):
    write(lab, "data/a.fastq", "ACGT\n")
    return hashlib.sha256(b"ACGT\n").hexdigest() + "  data/a.fastq\n"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def links(page):
    """Each one's file, and its anchor or ""."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page.resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    assert [
        f"{page.name}: {path.name}#{anchor}"
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


def test_the_readme_leads_to_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} - listed == set()


def test_the_readmes_commands(lab, manager):
    lab.worker("card", "--resource", "gpus=[0]")
    program(lab, "bin/python", 'echo "$@"')
    digest = reads_make(lab)
    [example] = [each for each in opening_blocks("README.md", "sh") if "jm run" in each]
    assert shell(lab, example).startswith(digest)
    trained = [f"train.py {rate} {seed}" for rate in ("0.1", "0.01") for seed in range(1, 6)]
    assert last_output(lab).splitlines() == trained


@python.needs_python
def test_the_readmes_python(lab, worker):
    [example] = opening_blocks("README.md", "python")
    example = example.replace("1_000_000", "1_000")
    assert python.script(lab, example + "print(squares[-1])").out == "998001\n"


@python.needs_python
def test_the_pool(lab, worker):
    [example] = opening_blocks("docs/python-pool.md", "python")
    assert python.script(lab, example).out.endswith("64, 81]\n332833500\n1024\n")


def test_jobs(lab, worker):
    program(lab, "simulate", "echo $1")
    digest = reads_make(lab)
    assert shell(lab, opening_blocks("docs/jobs.md", "sh")[0]) == digest + "2\n"
    assert len(last_output(lab).split()) == 1000


def test_a_script_over_a_table(lab):
    program(lab, "bin/align", 'echo z; echo "$1"')
    write(lab, "samples.csv", "name,reads\nmy cell,a b.fq\n")
    shell(lab, manual_blocks("jobs.md", "Making tasks", "sh")[0])
    assert lines(lab.work / "my cell.sam") == ["a b.fq", "z"]


def test_files(lab, worker):
    program(lab, "align", 'cp "$1" "$3"')
    program(lab, "bin/python", "cp ../lib/model trained")
    write(lab, "reads/a.fq", "ACGT")
    write(lab, "../lib/model", "weights")
    example = opening_blocks("docs/files.md", "sh")[0]
    shell(lab, example.replace("jm fetch", "jm wait last; jm fetch"))
    assert lines(lab.work / "reads/a.fq.sam") == ["ACGT"]
    assert lines(lab.work / "results/trained") == ["weights"]


def test_files_passed_on(lab, worker):
    program(lab, "bin/bowtie2-build", 'cp "$1" "$2.1.bt2"')
    program(lab, "bin/bowtie2", 'cat "$2.1.bt2" "$4" > "$6"')
    write(lab, "ref.fa", "genome\n")
    write(lab, "a.fq", "read\n")
    shell(lab, manual_blocks("files.md", "Result files", "sh")[0])
    assert lines(lab.work / "a.fq.sam") == ["genome", "read"]


def test_resources(lab, manager):
    lab.worker("card", "--resource", "gpus=[5]", "--memory", "8G", slots=4)
    program(lab, "bin/python", 'echo "$2 $CUDA_VISIBLE_DEVICES $OMP_NUM_THREADS"')
    assert shell(lab, opening_blocks("docs/resources.md", "sh")[0]) == "0.1 5 4\n0.01 5 4\n"


def test_notifying(lab, worker):
    program(lab, "simulate", "true")
    program(lab, "bin/curl", f"cat > draft; mv draft {lab.work}/posted")
    shell(
        lab, "jm profiles set in-place; " + manual_blocks("scheduling.md", "Dependencies", "sh")[1]
    )
    assert any("finished" in line for line in until(lambda: lines(lab.work / "posted")))


def test_tasks_that_start_together(lab, manager):
    lab.worker(slots=4)
    program(lab, "solver", "echo $JM_RANK/$JM_SIZE")
    example = manual_blocks("scheduling.md", "Tasks that start together", "sh")[0]
    for job in shell(lab, example).split():
        assert lab.jm("output", job, "--follow").out == "0/4\n1/4\n2/4\n3/4\n"


def test_adding_tasks(lab, worker):
    (lab.work / "data/a/b").mkdir(parents=True)
    sizes = shell(lab, manual_blocks("messages.md", "Adding tasks", "sh")[0])
    assert sizes.split()[1::2] == ["data", "data/a", "data/a/b"]


def test_profiles(lab):
    shell(lab, opening_blocks("docs/profiles.md", "sh")[0])
    assert lab.status(lab.submit("true", "--hold"))["options"]["retries"] == 2


def test_the_planner(lab):
    [session] = opening_blocks("docs/planner.md", "console")
    graph, shown = session.removeprefix("$ cat graph.json\n").split("$ jm plan graph.json\n")
    write(lab, "graph.json", graph)
    assert lab.jm("plan", "graph.json").out == shown


def test_the_architecture_page_names_files_and_functions_that_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = set(re.findall(r"`(\w+/[\w/]+\.(?:c|h|proto))`", page))
    core = ROOT / "jobmanager/core"
    assert len(paths) > 40
    assert [
        each for each in paths if not (ROOT / each).exists() and not (core / each).exists()
    ] == []
    rules = re.findall(r"\| `(\w+)` \| `([\w/]+\.c)` \|", page)
    assert rules
    for function, file in rules:
        assert re.search(rf"^\w.*\b{function}\(", (core / file).read_text(), re.M)


def test_the_query_of_the_database(lab, manager, worker):
    [example] = manual_blocks("architecture.md", "The manager in more detail", "sh")
    jobs = [lab.submit("[ $JM_TASK = 1 ]", tasks=2) for _ in range(7)]
    lab.jm("wait", *jobs, status=1)
    database = sqlite3.connect(f"file:{manager.state}/jobmanager.db?mode=ro", uri=True)
    assert [row[0] for row in database.execute(example.split("'")[1])] == [2]
    database.close()


def test_the_runner_in_c(lab):
    """Its page shows no client, so it is only built, and told that no worker started it."""
    write(lab, "length.c", manual_blocks("runners.md", "A runner in C", "c")[0])
    flags = "-fsanitize=address,undefined" * sanitized()
    env = {"PKG_CONFIG_PATH": BUILD / "lib/pkgconfig", "LD_LIBRARY_PATH": BUILD / "lib"}
    build = f"cc -Werror {flags} length.c $(pkg-config --cflags --libs jm)"
    lab.run("sh", "-ec", build, env=env)
    lab.run("./a.out", env=env, status=2)


@octave.needs_octave
def test_octave(lab):
    lab.manager("--name", "lab")
    lab.worker(slots=4)
    write(lab, "model.m", "function y = model(a, b)\n  y = a * b;\nend\n")
    first = opening_blocks("docs/octave.md", "matlab")[0].replace(
        "'head'", repr(os.uname().nodename)
    )
    job, mapped = first.split("\n\n")
    labs = manual_blocks("octave.md", "Communicating jobs", "matlab")[0]
    check = "\nassert(results, {10; 20}); clear results;\n"
    octave.script(lab, job + check + mapped + check + labs + "assert([totals{:}], [10 10 10 10]);")
