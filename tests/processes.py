"""Starts Python processes. Under pytest, they are forked from one that has done their imports.

Imports take seconds, and tests start hundreds of commands, services, workers and providers.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[1]

_server = None


def start_python(command, *, cwd=None, env=None, stdin=None, stdout=None, stderr=None, fork=True):
    """`subprocess.Popen` for `python -m MODULE ...` or `python SCRIPT ...`. `stdin` is a file."""
    command, env = [*map(str, command)], dict(os.environ if env is None else env)
    if fork and _server and _read_at_start(env) == _read_at_start(_server.env):
        return ForkedProcess(_server, command, str(cwd or Path.cwd()), env, stdin, stdout, stderr)
    streams = {"stdin": stdin or subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
    return subprocess.Popen(command, cwd=cwd, env=env, encoding="utf-8", **streams)


def _read_at_start(env):
    """The variables that would come too late for a forked process."""
    return {k: v for k, v in env.items() if k.startswith(("PYTHON", "LANG", "LC_", "TZ", "TMPDIR"))}


@contextmanager
def forking():
    """Makes `start_python` fork, where that is safe. Benchmarks do not, as they time the start."""
    global _server
    with ExitStack() as stack:
        _server = ForkServer(stack) if sys.platform == "linux" else None
        yield
        _server = None


class ForkServer:
    """Runs `tests/fork_server.py`, from the first request until the stack closes."""

    def __init__(self, stack):
        self.env, self._stack, self._requests = dict(os.environ), stack, None

    def send(self, descriptors):
        if self._requests is None:
            self._start()
        socket.send_fds(self._requests, [b"."], descriptors)

    def _start(self):
        self._requests, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-m", "tests.fork_server", str(theirs.fileno())],
                cwd=ROOT,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,  # so that Python never tries to seek in a later one
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                text=True,
            )
        self.output = self._stack.enter_context(process).stdout
        self._stack.enter_context(self._requests)


class ForkedProcess:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, server, command, cwd, env, stdin, stdout, stderr):
        sys.audit("subprocess.Popen", command[0], command, cwd, env)
        self.args, self.returncode = command, None
        channel, theirs = socket.socketpair()
        with channel, theirs, ExitStack() as sent:
            self.stdout, out = self._connect(stdout, 1, sent)
            self.stderr, err = self._connect(stderr, 2, sent)
            server.send([theirs.fileno(), out, err, *([stdin.fileno()] if stdin else [])])
            theirs.close()
            self._replies = channel.makefile("rb", buffering=0)
            try:
                request = json.dumps({"command": command, "cwd": cwd, "env": env})
                channel.sendall(f"{request}\n".encode())
                self.pid = int(self._replies.readline())
            except (OSError, ValueError):
                raise RuntimeError(f"The fork server failed: {server.output.read()}") from None

    @staticmethod
    def _connect(wanted, inherited, sent):
        """Our end of a stream, if it is a pipe, and the descriptor of the process's end."""
        if wanted != subprocess.PIPE:
            return None, wanted.fileno() if wanted else inherited
        ours, theirs = os.pipe()
        sent.callback(os.close, theirs)
        return os.fdopen(ours, encoding="utf-8"), theirs

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            ended = select.poll()
            ended.register(self._replies, select.POLLIN)
            if not ended.poll(None if timeout is None else 1000 * timeout):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._replies:
                self.returncode = int(self._replies.readline())
        return self.returncode

    def communicate(self, timeout=None):
        """Unlike Popen's, this kills a process that outlasts the timeout."""
        with ThreadPoolExecutor() as pool:
            texts = [pipe and pool.submit(pipe.read) for pipe in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            finally:
                self.kill()
        return tuple(text and text.result() for text in texts)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pipe in filter(None, (self.stdout, self.stderr)):
            pipe.close()
        self.wait()
