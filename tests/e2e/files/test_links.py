"""Links among attached files, among results, and in the folder that results come home to."""

import os
import shutil

import pytest
from harness import needs_root
from odd_disk import odd_disk
from trees import read, shell, write

pytestmark = pytest.mark.usefixtures("worker")


def link(folder, targets):
    for name, target in targets.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def test_what_a_link_leads_to_travels_unless_it_is_attached(lab):
    store = lab.folder("store")
    write(store, {"file": "F", "set/x": "X", "other/y": "Y"})
    write(lab.work, {"in/v2/own": "O"})
    link(store, {"hop": "file", "set/on": "../other", "other/back": "../set", "set/self": "."})
    link(store, {"set/home": lab.work / "in/v2/own"})
    travel = {"abs": store / "file", "rel": "../../store/hop", "set": store / "set"}
    stay = {"current": "v2", "via": "current/own", "chain": "via", "null": "/dev/null"}
    stay |= {"none": "missing", "loop": "loop", "to-abs": "abs", "log": "/dev/stdout"}
    made = {"own": lab.work / "in/v2/own", "later": lab.work / "in/new"}
    link(lab.work / "in", travel | stay | made)
    text = "cd in; cat abs rel set/x set/on/y set/on/back/self/x set/home chain own to-abs; echo;"
    text += "find . -type l -printf '%P %l\\n'"
    job = lab.submit(text, "--attach", "in", "--hold")
    shutil.rmtree(store)
    shutil.rmtree(lab.work / "in")
    lab.jm("release", job)
    lab.wait(job)
    content, *links = lab.output(job).splitlines()
    assert content == "FFXYXOOOF"
    stay |= {"own": "v2/own", "later": "new", "set/home": "../v2/own"}
    assert dict(map(str.split, links)) == stay | {"set/self": ".", "set/on/back": ".."}


def test_a_link_to_a_folder_above_does_not_go_round(lab):
    write(lab.work, {"beside": "B", "in/x": "X"})
    link(lab.work, {"in/up": ".."})
    assert shell(lab, "cat in/up/beside in/up/in/up/in/x", "--attach", "in").out == "BX"


def test_links_that_are_named(lab):
    write(lab.root, {"store/big": "big ", "work/real/x": "x ", "work/real/y": "y "})
    link(lab.work, {"out": "../store", "in": "real"})
    assert shell(lab, "test ! -L out && cat out/big", "--attach", "out").out == "big "
    assert shell(lab, "readlink in", "--attach", "in", "--attach", "real").out == "real\n"
    for paths in ("in/x", "."), (".", "in/x"):
        assert shell(lab, "cat in/*", "--attach", paths[0], "--attach", paths[1]).out == "x y "


def test_an_item_inside_another_gets_what_its_links_lead_to(lab):
    write(lab.work, {"d/real/x": "x"})
    link(lab.work, {"d/file": "real/x", "d/sub/file": "../real/x", "d/folder": "real"})
    items = ["d", "d/file", "d/sub", "d/folder/x"]
    assert lab.jm("run", "--", "grep", "-Rh", "x", ":::", *items).out == "x\n" * 7


def test_a_link_to_a_network_filesystem_stays_one(lab):
    share = lab.folder("share")
    write(share, {"data/x": "before"})
    link(lab.work, {"data": "../share/data"})
    text = "readlink data; cat data/x"
    job = lab.submit(text, "--attach", ".", "--hold", env=odd_disk(nfs=share))
    write(share, {"data/x": "after"})
    lab.jm("release", job)
    lab.wait(job)
    assert lab.output(job) == f"{share}/data\nafter"


def test_a_result_that_links_into_its_own_directory_works_here_and_onward(lab):
    alias = lab.root / "alias"
    text = 'mkdir d; echo v >best; ln -s "$PWD/best" a; ln -s "$(pwd -P)//best" d/b; '
    text += f'ln -s "$PWD" d/top; ln -s "$PWD/.." {alias}; ln -s {alias}/work/best c'
    shell(lab, text, "--scratch")
    assert lab.run("cat", "a", "d/b", "d/top/best", "c").out == "v\n" * 4
    assert shell(lab, "cat a d/b d/top/best c", "--after", 1).out == "v\n" * 4


@pytest.mark.parametrize("own_disk", [False, pytest.param(True, marks=needs_root)])
def test_the_users_links_are_written_through(lab, own_disk):
    far = lab.small_disk("far", "8m") if own_disk else lab.folder("far")
    write(far, {"results/mine": "mine", "data": "data"})
    link(lab.work, {"results": far / "results", "data": "../far/data"})
    text = 'mkdir results/new; echo $JM_JOB | tee $0 results/mine best >>$1; ln -s "$PWD/best" $0.l'
    for job in 1, 2:
        lab.jm("run", "--", "sh", "-c", text, "results/new/a", "data")
        assert (far / "results/new/a.l").read_text() == f"{job}\n"
    kept = {"jm-1/before/mine" if own_disk else "jm-1/before/results/mine": "mine"}
    found = {"results/new/a": "2\n", "results/mine": "2\n", "data": "data1\n2\n"}
    assert read(far) == found | {f"results/{name}": kept[name] for name in kept if own_disk}
    assert read(lab.work) == {"best": "2\n"} | ({} if own_disk else kept)
    lab.jm("run", "--array", "1-2", "--", "sh", "-c", "echo $JM_TASK >$0", "results/log")
    assert read(lab.work / "jm-3") == {"1/results/log": "1\n", "2/results/log": "2\n"}
    assert not (far / "results/log").exists()
    assert not list(far.rglob(".jm-*"))


def test_one_file_changed_through_two_links_loses_neither_change(lab):
    write(lab.root, {"far/file": "original "})
    link(lab.work, {"a": "../far/file", "b": "../far/file"})
    shell(lab, "echo a >>a; echo b >>b", "--attach", ".")
    assert read(lab.root / "far") == {"file": "original "}
    assert read(lab.work) == {"jm-1/1/a": "original a\n", "jm-1/1/b": "original b\n"}


def test_removing_a_link_leaves_what_it_led_to(lab):
    files = {"set/x": "x", "file": "f"}
    write(lab.root / "far", files)
    link(lab.work, {"set": "../far/set", "file": "../far/file"})
    shell(lab, "rm -r set file", "--attach", ".")
    assert os.listdir(lab.work) == ["jm-1"]
    assert os.readlink(lab.work / "jm-1/before/set") == "../far/set"
    assert read(lab.root / "far") == files


def test_a_link_that_a_task_made_is_never_followed(lab):
    write(lab.root, {"far/file": "safe"})
    shell(lab, f"ln -s {lab.root}/far door; ln -s {lab.root}/far/file window", "--scratch")
    for name in "door/new", "window":
        lab.jm("run", "--", "sh", "-c", "echo task >$0", name)
    assert read(lab.root / "far") == {"file": "safe"}
    assert read(lab.work) == dict.fromkeys(["jm-2/1/door/new", "window"], "task\n")
