"""The manual's pages, and a runner for their examples."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from scripts.servers import free_port
from tests.processes import start_python
from tests.project import COMMAND, eventually

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_NO_SHELL = re.compile(r"runband [\w ./-]*(#.*)?")


def blocks(page):
    """Each fenced block's language and text."""
    found = re.findall(r"^( *)```(\w*)\n(.*?)^\1```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(kind, re.sub(rf"(?m)^{indent}", "", text)) for indent, kind, text in found]


class ExampleRunner(ExitStack):
    """Runs code blocks in one folder, with a free port in place of 8000."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.port, self.printed = folder, str(free_port()), []
        self.typed = ""
        """The standard input of every command."""
        self.env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def follow(self, kind, text):
        text = text.replace("8000", self.port)
        if kind == "yaml":
            (self.folder / re.match(r"# (\S+)", text)[1]).write_text(text)
        elif kind == "python":
            self._run([sys.executable, "-c", text])
        elif kind == "sh":
            # An indented line continues a command.
            for command in re.findall(r"(?m)^[a-z].*(?:\n .*)*", text):
                self._type(command)

    def _type(self, command):
        if command.startswith("cd "):
            self.folder /= command.split()[1]
        elif command.startswith("runband serve"):
            self._serve()
        else:
            said = re.search(r"# exits with (\d)", command)
            status = int(said[1]) if said else 0
            if NEEDS_NO_SHELL.fullmatch(command):
                self._fork(shlex.split(command, comments=True)[1:], status)
            else:
                self._run(["sh", "-c", command], status)

    def _fork(self, arguments, status):
        with tempfile.TemporaryFile("w+") as typed:
            typed.write(self.typed)
            typed.seek(0)
            streams = {"stdin": typed, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            with self._start(arguments, **streams) as process:
                printed, errors = process.communicate(timeout=120)
        assert process.returncode == status, (arguments, errors)
        self.printed.append(printed)

    def _start(self, arguments, **streams):
        return start_python([*COMMAND, *arguments], cwd=self.folder, env=self.env, **streams)

    def _run(self, command, status=0):
        options = {"cwd": self.folder, "env": self.env, "timeout": 120, "input": self.typed}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, (command, done.stderr)
        self.printed.append(done.stdout)

    def _serve(self):
        log = self.folder / "service.log"
        with log.open("w") as output:
            service = self._start(["serve", "--port", self.port], stderr=output)
        self.enter_context(service)
        self.callback(service.kill)
        eventually(lambda: '"url"' in log.read_text() or service.poll() is not None)
        assert service.poll() is None, log.read_text()
