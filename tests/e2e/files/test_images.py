"""Jobs that run in a container image."""

import functools
import hashlib
import io
import json
import mmap
import re
import shutil
import struct
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from harness import needs_root, require, until
from hosts import in_place_of, rootless_worker, shared_worker
from python import needs_python, script
from runners import RUNNER, submit

pytestmark = [needs_root, pytest.mark.usefixtures("manager")]
SURVEY = "echo /etc/app/* /data/*; read word </etc/app/kept; echo $word $FLAVOUR $PATH"


@pytest.fixture(autouse=True)
def bubblewrap():
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    require("bwrap", "--dev-bind", "/", "/", "true")


@functools.cache
def with_libraries(program, name):
    found = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", program], text=True))
    return {name: Path(program).read_bytes()} | {
        path[1:]: Path(path).read_bytes() for path in found
    }


def archive(files, mode="w"):
    """Bytes are a file's, and a text is a link's target."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def root_folder(lab, files):
    root = lab.folder("image")
    for name, content in (with_libraries("/bin/sh", "bin/sh") | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
        (root / name).chmod(0o755)
    return root


def layered(lab, kind, *layers):
    blobs = {}

    def blob(data):
        digest = hashlib.sha256(data).hexdigest()
        blobs[f"blobs/sha256/{digest}"] = data
        return f"blobs/sha256/{digest}" if kind == "docker" else {"digest": f"sha256:{digest}"}

    def text(value):
        return json.dumps(value).encode()

    config = blob(text({"config": {"Env": ["FLAVOUR=image", "PATH=/bin"]}}))
    shell = with_libraries("/bin/sh", "bin/sh")
    parts = [blob(archive(shell)), *(blob(archive(files, "w:gz")) for files in layers)]
    if kind == "docker":
        blobs["manifest.json"] = text([{"Config": config, "Layers": parts}])
    else:
        other = {"digest": "sha256:0", "platform": {"architecture": "unknown"}}
        index = blob(text({"manifests": [other, blob(text({"config": config, "layers": parts}))]}))
        blobs |= {"oci-layout": b"{}", "index.json": text({"manifests": [index]})}
    (lab.root / "image.tar").write_bytes(archive(blobs))
    return lab.root / "image.tar"


def apptainer_file(lab, root):
    if not shutil.which("mksquashfs"):
        pytest.skip("needs squashfs-tools")
    lab.run("mksquashfs", root, lab.root / "root.squashfs", "-processors", "1")
    data = (lab.root / "root.squashfs").read_bytes()
    header = struct.pack("<32s10s22x8q", b"", b"SIF_MAGIC", 0, 0, 0, 2, 4096, 2 * 585, 8192, 0)
    table = b"".join(
        struct.pack("<i?12xqq168xii376x", kind, True, 8192, len(data), 1, 2 * (kind == 0x4004))
        for kind in (0x4001, 0x4004)
    )
    (lab.root / "image.sif").write_bytes(
        header.ljust(4096, b"\0") + table.ljust(4096, b"\0") + data
    )
    return lab.root / "image.sif"


def run(lab, image, text, *flags, **options):
    return lab.jm("run", "--image", image, *flags, "--", "sh", "-c", text, **options)


@pytest.mark.parametrize("kind", ["docker", "oci"])
def test_later_layers_replace_and_remove(lab, kind):
    lab.worker()
    first = {"etc/app/kept": b"old\n", "etc/app/gone": b"", "data/old": b"", "data/sub/old": b""}
    second = {"etc/app/kept": b"new\n", "etc/app/.wh.gone": b"", "data/.wh..wh..opq": b""}
    image = layered(lab, kind, first, second, {"data/new": b""})
    assert run(lab, image, SURVEY, "--scratch").out == "/etc/app/kept /data/new\nnew image /bin\n"
    again = run(lab, image, "echo $FLAVOUR", "--scratch", "--env", "FLAVOUR=job")
    assert again.out == "job\n" and "nothing sent now" in again.err
    image = layered(lab, kind, first)
    assert "old image" in run(lab, image, SURVEY, "--scratch").out


def test_a_search_path_goes_into_an_image_only_when_asked_for(lab):
    lab.worker()
    image, env = root_folder(lab, {}), {"PERL5LIB": "/modules"}
    assert run(lab, image, "echo $PERL5LIB", "--scratch", env=env).out == "\n"
    asked = run(lab, image, "echo $PERL5LIB", "--scratch", "--env", "PERL5LIB", env=env)
    assert asked.out == "/modules\n"


@needs_python
def test_python_passes_a_search_path_into_an_image_only_when_asked(lab):
    lab.worker()
    image = root_folder(lab, {"bin/python3": b'#!/bin/sh\necho "<$PERL5LIB,$GEM_HOME,$OWN>" >&2'})
    job = script(
        lab,
        f"""
        import os, jmcluster
        os.environ.update(PERL5LIB="/asked", GEM_HOME="/unasked", OWN="set")
        job = jmcluster.connect().create_job(image="{image}", env="PERL5LIB=/asked", retries=0)
        job.map(abs, [1])
        print(job.submit().id)
        """,
    ).out.strip()
    until(lambda: "<" in lab.jm("why", job, status=None).out + lab.output(job, "--stderr"))
    assert "</asked,,set>" in lab.jm("why", job, status=None).out + lab.output(job, "--stderr")


@needs_python
def test_a_program_that_ignores_sigchld_takes_no_failed_unpacking_for_good(lab):
    (lab.work / "image").write_bytes(archive(with_libraries("/bin/sh", "bin/sh"))[:500_000])
    said = script(
        lab,
        """
        import signal, jmcluster
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        try:
            job = jmcluster.connect().create_job(image="image")
            job.map(abs, [1])
            job.submit()
        except jmcluster.InputError as error:
            print(error)
        """,
    )
    assert "ignores SIGCHLD" in said.out


def test_an_edit_that_moves_no_time_is_seen(lab):
    """On tmpfs, a second write through a mapping leaves both mtime and ctime."""
    lab.worker()
    disk = lab.small_disk("disk", "32m")
    folder, packed = disk / "root", disk / "root.tar"
    shutil.copytree(root_folder(lab, {"note": b"first\n"}), folder)
    packed.write_bytes(archive(with_libraries("/bin/sh", "bin/sh") | {"note": b"first\n"}))
    mappings = []
    for path in folder / "note", packed:
        with open(path, "r+b") as file:
            mapping = lab.cleanups.enter_context(mmap.mmap(file.fileno(), 0))
        mappings.append((mapping, mapping.rfind(b"first\n")))

    def write(word):
        for mapping, at in mappings:
            mapping[at : at + len(word)] = word

    def read():
        text = "read word </note; echo $word"
        return [run(lab, image, text, "--reuse").out for image in (folder, packed)]

    write(b"early")
    until(lambda: time.time() > packed.stat().st_ctime + 3.1, "the ctime to be old")
    assert read() == ["early\n"] * 2
    write(b"later")
    assert read() == ["later\n"] * 2


def test_an_apptainer_file_gives_its_variables(lab):
    lab.worker()
    root = root_folder(lab, {".singularity.d/env/90-environment.sh": b"export FLAVOUR=sif\n"})
    assert run(lab, apptainer_file(lab, root), "echo $FLAVOUR", "--in-place").out == "sif\n"


def worker_outside_tmp(lab):
    prefix = in_place_of(srv=lab.folder("srv"))
    return shared_worker(lab, "--scratch", "/srv/scratch", prefix=prefix, hides_lab=True)


def own_with_private_tmp(lab):
    return lab.worker("w1", "--private-tmp")


@pytest.mark.parametrize(
    "start", [shared_worker, worker_outside_tmp, rootless_worker, own_with_private_tmp]
)
def test_tasks_have_their_files_and_one_copy_of_the_image(lab, start):
    worker = start(lab)
    (lab.work / "input").write_text("word\n")
    text = """read word <input; echo $word >out-$JM_TASK; test ! -e /usr/bin/env || exit 3
    ! (echo >/bin/sh) && ! (echo >/new) && read line </var/lib/note && echo $line"""
    image = root_folder(lab, {"var/lib/note": b"inside\n"})
    assert run(lab, image, text, "--attach", "input", "--array", "1-4").out == "inside\n" * 4
    assert [path.read_text() for path in lab.work.glob("out-*")] == ["word\n"] * 4
    assert len(list(worker.state.rglob("note"))) == 1


@pytest.mark.parametrize("place", ["--scratch", "--in-place"])
def test_a_task_is_replayed_in_the_image_as_it_was(lab, place):
    image = root_folder(lab, {"note": b"inside\n"})
    text = "read word </note; echo $word; ! (echo >/new) && echo >made"
    job = lab.submit(text, place, "--image", image)
    shutil.rmtree(image)
    temporary = {"TMPDIR": lab.folder("temporary")}
    assert lab.jm("replay", job, 1, env=temporary).out == "inside\n"
    assert not list(temporary["TMPDIR"].iterdir())
    script = lab.jm("replay", job, 1, "--print", env=temporary).out
    assert lab.run("sh", "-c", script).out == "inside\n"


def test_a_runner_runs_in_the_image(lab):
    lab.worker()
    image = root_folder(lab, with_libraries(RUNNER, str(RUNNER)[1:]) | {"note": b"inside\n"})
    item = "shell read word </note; echo $word"
    job = submit(lab, [item], "scratch", f"image={image}")
    lab.wait(job)
    assert lab.output(job) == "inside\n"


def test_a_task_gets_the_workers_gpu_driver(lab):
    (lab.folder("driver") / "libcuda.so.1").write_text("worker's\n")
    lab.worker("w1", "--resource", "gpus=[5]", env={"LD_LIBRARY_PATH": lab.root / "driver"})
    text = "read word <$LD_LIBRARY_PATH/libcuda.so.1; echo $word $CUDA_VISIBLE_DEVICES"
    assert run(lab, root_folder(lab, {}), text, "--scratch", "--gpus", "1").out == "worker's 5\n"


def test_a_layer_writes_nothing_outside(lab):
    lab.worker()
    outside = lab.folder("outside")
    for layers in (
        [{"../" * 20 + f"{outside}/file": b""}],
        [{"way": str(outside), "way/file": b""}],
        [{"way": str(outside)}, {"way/file": b""}],
    ):
        run(lab, layered(lab, "docker", *layers), "true", "--scratch", status=None)
        assert not list(outside.iterdir())
    (outside / "file").touch()
    image = layered(lab, "docker", {"way": str(outside)}, {"way/.wh.file": b""})
    run(lab, image, "test ! -e /way/file", "--scratch")
    assert (outside / "file").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "takes a file or a folder"),
        (b"text" * 500, "tar"),
        (bytes(32) + b"SIF_MAGIC" + bytes(200), "not plain SquashFS"),
        (archive({"manifest.json": b"[{}, {}]"}), "2 images"),
        (archive({"manifest.json": b'[{"Layers": ["out"]}]', "out": "/etc/passwd"}), "lacks"),
    ],
    ids=["absent", "text", "sif", "two", "link"],
)
def test_what_is_no_image_is_refused(lab, content, words):
    if content:
        (lab.work / "image").write_bytes(content)
    error = run(lab, "image", "true", "--scratch", status=2).err
    assert "cannot use the image" in error and words in error


def test_a_worker_that_cannot_run_images_leaves_the_job(lab):
    (lab.folder("tools") / "bwrap").write_text("#!/bin/sh\necho not allowed here >&2; exit 1\n")
    (lab.root / "tools/bwrap").chmod(0o755)
    lab.worker(env={"PATH": lab.root / "tools"})
    job = lab.submit("true", "--scratch", "--image", root_folder(lab, {}))
    until(lambda: "cannot run the job's image: not allowed here" in lab.jm("why", job).out)
    assert "--environment" not in lab.jm("why", job).out
    lab.worker("w2")
    lab.wait(job)


def test_a_flows_step_has_its_own_image(lab):
    lab.worker()
    image = root_folder(lab, {"note": b"inside\n"})
    (lab.work / "two.flow").write_text(
        f"""scratch = true; steps = {{
          inside = {{ command = "read word </note; echo $word >word"; image = "{image}"; }};
          outside = {{ command = "cat word; test ! -e /note"; after = "inside"; }};
        }};"""
    )
    assert lab.jm("flow", "run", "two.flow").out == "inside\n"
