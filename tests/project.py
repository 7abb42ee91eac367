"""A user's folder, in which tests run commands, and the jobs that most tests use."""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, closing, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import yaml

from runband.embedded import Embedded
from runband_cli.main import execute
from runband_cli.terminal import data_stream
from tests.processes import start_python

COMMAND = [sys.executable, "-m", "runband_cli"]


def sums(count, start=0):
    """Questions that the stand-in provider can answer."""
    pairs = ((100 + n, 11 + n * 37 % 880) for n in range(start, start + count))
    return [{"question": f"What is {a} + {b}?", "answer": str(a + b)} for a, b in pairs]


def job_of(rows, **changes):
    return {
        "dataset": {"items": rows},
        "answer": "number",
        "model": "lab/acc-70",
        "seeds": 1,
        "variants": {"direct": {"strategy": "direct"}},
        **changes,
    }


def figures(report):
    """A report without what differs between two runs of one job."""
    report = report if isinstance(report, dict) else report.model_dump(mode="json")
    job = {k: v for k, v in report["job"].items() if k not in ("id", "created_at", "finished_at")}
    return _without_times({**report, "job": job})


def _without_times(value):
    if isinstance(value, list):
        return list(map(_without_times, value))
    if isinstance(value, dict):
        return {key: _without_times(each) for key, each in value.items() if key != "seconds"}
    return value


def totals(report):
    """What the provider's ledger also counts."""
    variants = figures(report)["variants"]
    return {
        "answered": sum(variant["calls"] for variant in variants),
        "input_tokens": sum(variant["input_tokens"] for variant in variants),
        "output_tokens": sum(variant["output_tokens"] for variant in variants),
        "correct": sum(variant["outcomes"]["correct"] for variant in variants),
    }


def eventually(condition, seconds=60, every=None):
    """Wait for something to come true. The limit only keeps a broken test from hanging.

    By default it looks each 20 ms, or less often if a look takes over 4 ms, here or in a server.
    """
    deadline = time.monotonic() + seconds
    while True:
        before = time.monotonic()
        if value := condition():
            return value
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(every or min(max(0.02, 5 * (time.monotonic() - before)), 0.2))


def trials_of(job_id="last", **filters):
    with closing(Embedded()) as embedded:
        return list(embedded.trials(job_id, **filters))


def resume(job_id="last", budget=None):
    with closing(Embedded()) as embedded:
        return embedded.wait(embedded.resume(job_id, budget).id)


def environment_without_settings():
    prefixes = "RUNBAND_", "OPENAI_", "ANTHROPIC_"
    return {k: v for k, v in os.environ.items() if not k.startswith(prefixes) or "_TEST_" in k}


def set_timings(monkeypatch, **seconds):
    """Override fields of `runband.settings.Timings`, here and in processes started later."""
    monkeypatch.setenv("RUNBAND_TEST_TIMINGS", json.dumps(seconds))


@contextmanager
def _redirected(descriptor, redirect):
    """Send a file descriptor, and the `sys` stream over it, to a temporary file."""
    saved = os.dup(descriptor)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        os.dup2(file.fileno(), descriptor)
        options = {"encoding": "utf-8", "errors": "backslashreplace", "closefd": False}
        try:
            with os.fdopen(descriptor, "w", buffering=1, **options) as stream, redirect(stream):
                yield file
        finally:
            os.dup2(saved, descriptor)
            os.close(saved)


def _execute_here(arguments):
    """Run a command in this process. Returns its exit status, its output and its errors."""
    status = 0
    with ExitStack() as stack:
        out = stack.enter_context(_redirected(1, redirect_stdout))
        err = stack.enter_context(_redirected(2, redirect_stderr))
        # pytest's own handlers would keep logged warnings from standard error.
        logging.root.addHandler(logging.lastResort)
        stack.callback(logging.root.removeHandler, logging.lastResort)
        try:
            execute(arguments)
        except SystemExit as exit_:
            status = exit_.code or 0
        finally:
            data_stream().close()
            data_stream.cache_clear()
        sys.stderr.flush()
        out.seek(0)
        err.seek(0)
        return status, out.read(), err.read()


@dataclass
class Project:
    """A folder to run commands in, with `env` added to the environment."""

    folder: Path
    env: dict = field(default_factory=dict)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str):
            lines = name.endswith(".jsonl") and "".join(json.dumps(row) + "\n" for row in content)
            content = lines or yaml.safe_dump(content, sort_keys=False)
        path.write_text(content, encoding="utf-8")
        return path

    def use(self, provider, kind="openai", **settings):
        """Name the provider as the backend `lab`."""
        url = provider.url + ("/v1" if kind == "openai" else "")
        self.write(
            "runband.yaml", {"backends": {"lab": {"kind": kind, "base_url": url, **settings}}}
        )

    @contextmanager
    def start(self, *arguments, output=subprocess.PIPE, env=None, fork=True):
        """Start a command as a process, and kill it at the end of the block."""
        with start_python(
            [*COMMAND, *arguments],
            cwd=self.folder,
            env={**os.environ, **self.env, **(env or {})},
            stdout=output,
            stderr=output,
            fork=fork,
        ) as process:
            try:
                yield process
            except Exception as error:
                if process.poll() and process.stderr:
                    error.add_note(f"The command had failed: {process.stderr.read()}")
                raise
            finally:
                process.kill()

    def runband(self, *arguments, status=0, process=False):
        """Run a command to its end, and check its exit status.

        It runs in this process, which saves a second of imports. Ask for a `process` if the
        command serves, sets up logging or imports a module from the folder. That is a new
        interpreter, which has imported nothing.
        """
        if process:
            with self.start(*arguments, fork=False) as started:
                out, err = started.communicate(timeout=240)
            actual = started.returncode
        else:
            with chdir(self.folder), mock.patch.dict(os.environ, self.env):
                actual, out, err = _execute_here([*map(str, arguments)])
        assert actual == status, err
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, **options):
        return json.loads(self.runband(*arguments, "--json", **options).stdout)
