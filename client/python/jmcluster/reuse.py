"""What counts as the input of a job's calls, beside each call's own function and arguments.

A snapshot counts whole, less what is cleared here. The script that drives the calls is in it only
for tracebacks, so editing the script runs only those calls whose functions or arguments changed.
"""

import os
import re
import sys
from collections.abc import Iterable, Mapping

from jmcluster import _jm
from jmcluster.by_value import READS_ARGUMENTS
from jmcluster.importer import Code, Source
from jmcluster.mirror import File
from jmcluster.modules import digest, notebook_cells
from jmcluster.tree import CODE

WORD = re.compile(rb"\w+")
# Signs that code may reach a module which it does not name, or its own text.
FINDS_CODE = {b"importlib", b"__import__", b"runpy", b"pkgutil", b"getsource", b"__file__"}
READS_NUMBER = {b"current_task", b"JM_TASK"}


def _words(texts: Iterable[str | bytes]) -> set[bytes]:
    return {word for text in texts for word in WORD.findall(os.fsencode(text))}


def _is_reached(path: str, words: set[bytes], search: list[str]) -> bool:
    """Anything but a module on its own may be: a package's parts can load each other."""
    folder, name = os.path.split(path)
    if folder not in search or not name.endswith(CODE):
        return True
    return os.fsencode(name.partition(".")[0]) in words or not FINDS_CODE.isdisjoint(words)


def _is_imported(script: Source, code: Code) -> bool:
    """Its name alone says little: train.py is likely to have a function `train`."""
    name = re.escape(os.fsencode(os.path.basename(script.path).partition(".")[0]))
    pattern = re.compile(rb"(import|from|-m)\b.*\b%s\b|\b%s\.py" % (name, name))
    return any(pattern.search(each.data or b"") for each in code.files.values())


def _files_reached(code: Code, words: set[bytes]) -> Mapping[str, File]:
    """Adds the words of the modules among them."""
    left = {path: file for path, file in code.files.items() if file.size or file.data is not None}
    found: dict[str, File] = {}
    if code.script and FINDS_CODE.isdisjoint(words) and not _is_imported(code.script, code):
        left.pop(code.script.path, None)
    while paths := [path for path in left if _is_reached(path, words, code.search)]:
        for path in paths:
            found[path] = file = left.pop(path)
            if path.endswith(".py") and file.data:
                words |= _words([file.data])
    return found


def code_files(code: Code) -> list[tuple[bytes, bytes]]:
    """The path and text of each source file that its calls may use."""
    loaded = [each for each in (*code.sources.values(), code.script) if each]
    texts = {each.path: each.text for each in loaded}
    reached = _files_reached(code, _words([*texts.values(), *_script_texts(code)]))
    return [
        (os.fsencode(path), text)
        for path, text in ({path: file.data for path, file in reached.items()} | texts).items()
        if text is not None and path.endswith(".py")
    ]


def _script_texts(code: Code) -> list[str | bytes]:
    if code.script:
        return [code.script.text]
    return [*notebook_cells(), *(sys.orig_argv if "-c" in sys.orig_argv else ())]


def runner_inputs(
    code: Code, rest: Iterable[bytes], imports: Iterable[str], noise: list[bytes]
) -> "_jm._RunnerInputs":
    """`rest` is the other parts of the job's data. `noise` is random, and no input."""
    script = _script_texts(code)
    of_modules = _words(each.text for each in code.sources.values())
    words = of_modules | _words([*script, *imports])
    files = _files_reached(code, words)
    contents = (
        part
        for path, file in sorted(files.items())
        if file.size or path.endswith(CODE)
        for part in (path, file.mode, file.data if file.data is not None else file)
    )
    of_modules |= _words(
        file.data
        for path, file in files.items()
        if file.data and path.endswith(".py") and not (code.script and path == code.script.path)
    )
    argv = () if of_modules.isdisjoint(map(str.encode, READS_ARGUMENTS)) else code.argv
    cleared = code._replace(directory="", files={}, version="", host="", script=None, argv=argv)
    others = [ascii(cleared).encode(), *rest]
    for each in noise:
        others = [part.replace(each, b"") for part in others]
    reads_number = not script or not READS_NUMBER.isdisjoint(words)
    return digest([*contents, *others]).encode(), reads_number, noise
