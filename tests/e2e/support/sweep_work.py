"""The work of the damage sweep: jobs of commands, files and functions with known results.

A job's check() fails the test for a wrong byte. Else it gives any error that the user saw.
"""

import hashlib
import random
import re
import shutil
import subprocess

from harness import until
from python import spawn_script

FILES_SCRIPT = "md5sum ref notes/a; cat ref; rev ref >big.out; echo new >small.out; echo 2 >>log"
FILES_FLAGS = ("--attach", "ref", "--attach", "notes", "--attach", "log")
PYTHON_ERROR = re.compile(r"^jmcluster[\w.]*Error: |^OSError: ", re.M)


def md5(data):
    return hashlib.md5(data).hexdigest()


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def error_of(command):
    assert command.status in (0, 1, 3), f"{command.argv} exited {command.status}\n{command.err}"
    assert command.status == 0 or command.err, f"{command.argv} failed without a word"
    return command.err if command.status else None


def output_check(command, right, whole):
    """After an error some lines may be missing, and the last may be cut short."""
    if whole:
        assert md5(command.stdout) == md5(right), f"{command.argv} gave wrong output, and no error"
        return
    *lines, rest = command.stdout.split(b"\n")
    known = iter(right.split(b"\n"))
    assert all(line in known for line in lines) and rest in right, "wrong output before an error"


class User:
    """Has a folder of files, which new_files() makes again from a seed."""

    def __init__(self, lab, name):
        self.lab, self.name, self.options = lab, name, lab.user(name)
        self.folder = lab.root / f"work-{name}"
        self.new_files(0)

    def new_files(self, seed):
        chance = random.Random(f"{self.name} {seed}")
        lines = [chance.randbytes(50).hex().encode() for _ in range(5400)]
        ref, note = b"\n".join(lines) + b"\n", lines[0] + b"\n"
        self.inputs = {"ref": ref, "notes/a": note, "log": b"1\n"}
        self.data = ref * 2  # for functions: enough to travel as a blob
        self.results = {
            "big.out": b"".join(line[::-1] + b"\n" for line in lines),
            "small.out": b"new\n",
            "log": b"1\n2\n",
        }
        self.output = f"{md5(ref)}  ref\n{md5(note)}  notes/a\n".encode() + ref
        self.tidy()

    def tidy(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "notes").mkdir(parents=True)
        for name, data in self.inputs.items():
            (self.folder / name).write_bytes(data)

    def files_check(self, results, whole):
        """A result may be set aside, but no file may hold anything else, or be missing."""
        found = tree(self.folder)
        landed = set()
        assert self.inputs.keys() <= found.keys(), "a file of the user's is gone"
        for path, data in found.items():
            name = re.sub(r"^jm-[\d.]+/\d+/", "", path)
            if data == results.get(name):
                landed.add(name)
            else:
                assert data == self.inputs.get(path), f"the user's '{path}' holds wrong bytes"
        assert not whole or landed == results.keys(), f"only {landed} came home, with no error"

    def jm(self, *argv, env=None, status=None, **options):
        env = self.options["env"] | (env or {})
        return self.lab.jm(*argv, env=env, cwd=self.folder, status=status, **options)

    def python(self, text, env=None, **options):
        env = self.options["env"] | (env or {})
        return spawn_script(self.lab, text, env=env, cwd=self.folder, **options)


def python_check(command, right):
    command.finish(None)
    assert command.out in (right, "" if command.status else right), "a function gave a wrong value"
    assert not command.status or PYTHON_ERROR.search(command.err), command.err
    return error_of(command)


class Commands:
    """A shell script, with the output and the result files that it has to give."""

    parent = None

    def __init__(self, user, script, *flags, output, results=None, status=0, **options):
        self.user, self.output, self.results, self.status = user, output, results or {}, status
        command = ("submit", "--scratch", *flags, "--", "sh", "-c", script)
        self.id = int(user.jm(*command, status=0, **options).out)

    def check(self, **options):
        waited = self.user.jm("wait", self.id)
        error = None if waited.status == self.status else error_of(waited) or "it should fail"
        read = self.user.jm("output", self.id)
        error = error or (None if read.status in (0, self.status) else error_of(read))
        output_check(read, self.output, whole=not error)
        if self.results:
            self.user.tidy()
            fetched = self.user.jm("fetch", self.id, **options)
            error = error or error_of(fetched)
            self.user.files_check(self.results, whole=not error)
        return error


def files_job(user, before=":"):
    user.tidy()
    script = f"{before}; {FILES_SCRIPT}"
    return Commands(user, script, *FILES_FLAGS, output=user.output, results=user.results)


def heir_job(user, parent):
    output = f"{md5(user.results['big.out'])}  big.out\n".encode()
    job = Commands(user, "md5sum big.out", "--after", parent.id, output=output)
    job.parent = parent
    return job


def list_job(user):
    """Enough rows for interior pages, and long enough ones for overflow pages."""
    items = [f"{user.name}-{number:0300}" for number in range(20)]
    text = "".join(f"{item}\n" for item in items)
    job = Commands(user, "echo {}", "--each-line", "-", output=text.encode(), input=text)
    user.jm("send", job.id, text, status=0)
    return job


def failing_job(user):
    output = "".join(f"{number}\n" for number in range(1, 1501)).encode()
    return Commands(user, "seq 1500; exit 7", output=output, status=1)


class Functions:
    """A large argument, a large value that another task gets, and data for the whole job."""

    parent = None

    def __init__(self, user):
        self.user, ref = user, user.data
        self.right = f"{md5(ref[::-1])} {md5(ref[::-1] + ref.upper())}\n"
        submit = """
            import hashlib
            ref = open("ref", "rb").read() * 2
            job = jm.connect().create_job(data=ref.upper())
            turned = job.add(lambda data: data[::-1], ref)
            job.add(lambda data: hashlib.md5(data + jm.job_data()).hexdigest(), turned)
            print(job.submit().id)
            """
        self.id = int(user.python(submit).finish().out)

    def check(self):
        read = f"""
            import hashlib
            turned, digest = jm.connect().job({self.id}).results()
            print(hashlib.md5(turned).hexdigest(), digest)
            """
        return python_check(self.user.python(read), self.right)


def files_run(user, **options):
    """These are checked as they run, like a job's check()."""
    user.tidy()
    run = user.jm("run", *FILES_FLAGS, "--", "sh", "-c", FILES_SCRIPT, **options)
    error = error_of(run)
    output_check(run, user.output, whole=not error)
    user.files_check(user.results, whole=not error)
    return error


def functions_run(user, **options):
    user.tidy()
    ref = user.data
    text = """
        import hashlib, pathlib
        def turn(data):
            pathlib.Path("turned").write_bytes(data[::-1])
            return data[::-1]
        with jm.Executor() as pool:
            turned = pool.submit(turn, open("ref", "rb").read() * 2)
            digest = pool.submit(lambda data: hashlib.md5(data).hexdigest(), turned)
            print(hashlib.md5(turned.result()).hexdigest(), digest.result())
        """
    error = python_check(user.python(text, **options), f"{md5(ref[::-1])} {md5(ref[::-1])}\n")
    user.files_check({"turned": ref[::-1]}, whole=not error)
    return error


def job_data_run(user, meanwhile):
    """A second runner loads the job's data after meanwhile()."""
    latch, started = user.lab.latch(), user.lab.logs / f"started-{len(user.lab.commands)}"
    text = f"""
        import hashlib
        with jm.Executor(data=open("ref", "rb").read() * 2) as pool:
            first = pool.submit(os.system, "touch {started}; {latch.wait}")
            sys.stdin.read()
            print(pool.submit(lambda: hashlib.md5(jm.job_data()).hexdigest()).result(), flush=True)
        """
    command = user.python(text, stdin=subprocess.PIPE)
    until(started.exists)
    meanwhile()
    command.process.stdin.close()
    until(lambda: command.out or command.status is not None or failed_task(user))
    latch.open()
    return python_check(command, f"{md5(user.data)}\n")


def failed_task(user):
    return user.lab.status("last", **user.options)["tasks"]["failed"]
