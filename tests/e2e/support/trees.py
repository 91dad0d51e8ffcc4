"""Folders of files for the tests of shipping."""

import hashlib
import inspect
import os

MIB = 1 << 20


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def read(folder):
    """The text of every file under it."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def large_file(path, mebibytes):
    """Gives its SHA-256."""
    block, digest = hashlib.shake_128(path.name.encode()).digest(MIB - 8), hashlib.sha256()
    with open(path, "wb") as file:
        for number in range(mebibytes):
            file.write(piece := number.to_bytes(8, "little") + block)
            digest.update(piece)
    return digest.hexdigest()


def awkward_tree(folder):
    names = [
        "a b",
        "line\nbreak",
        "-rf",
        "数据/样本.txt",
        os.fsdecode(b"\xb2\xe2"),
        "x" * 255,
        ".dot",
    ]
    write(folder, {name: os.fsencode(name) for name in names})
    write(folder, {"empty": "", "bytes": bytes(range(256)) * 4000, "a/b/c/run": "#!/bin/sh\n"})
    (folder / "a/b/c/run").chmod(0o755)
    (folder / "-rf").chmod(0o400)
    (folder / "hollow/inner").mkdir(parents=True)
    for name, target in {"link": "a b", "a/up": "..", "dangling": "/no/such"}.items():
        (folder / name).symlink_to(target)


def listing(top):
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders + files):
            if os.path.islink(path):
                content = os.readlink(path)
            elif os.path.isdir(path):
                content = None
            else:
                with open(path, "rb") as file:
                    content = hashlib.sha256(file.read()).hexdigest(), os.stat(path).st_mode
            found[os.fsencode(os.path.relpath(path, top))] = content
    return sorted(found.items())


LISTING = f"import hashlib, os\n{inspect.getsource(listing)}\nprint(listing('.'))"


def cached(worker):
    return list((worker.state / "cache").iterdir())


def shell(lab, text, *flags, **options):
    __tracebackhide__ = True
    return lab.jm("run", *flags, "--", "sh", "-c", text, **options)
