"""A real terminal, in tmux."""

import re

from harness import until


class Terminal:
    """Runs a shell command, and then shows its status."""

    def __init__(self, lab, command, *, columns=110, rows=24, **options):
        self.lab, self.socket = lab, lab.root / f"tmux-{len(lab.commands)}"
        script = f"{command}; echo status $?; cat"
        size = "-x", columns, "-y", rows
        self.tmux("new-session", "-d", *size, script, **options)
        self.tmux("resize-window", *size)  # tmux 3.2 has ignored it

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """The command must go with its terminal, which the lab's end checks."""
        self.tmux("kill-server")

    def tmux(self, *argv, **options):
        return self.lab.run("tmux", "-f", "/dev/null", "-S", self.socket, *argv, **options).out

    def screen(self):
        return re.sub(" +$", "", self.tmux("capture-pane", "-p", "-J"), flags=re.M)

    def sees(self, pattern):
        __tracebackhide__ = True
        return until(lambda: re.search(pattern, self.screen(), re.M), repr(pattern))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, line):
        self.tmux("send-keys", "-l", line)
        self.press("Enter")
