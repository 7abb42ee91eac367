"""Starts and controls the stand-in provider, for tests and benchmarks."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from tests.processes import start_python
from tests.project import eventually

PROVIDER = Path(__file__).with_name("provider.py")


@dataclass(frozen=True)
class RunningProvider:
    port: int

    @property
    def url(self):
        """Without `/v1`."""
        return f"http://127.0.0.1:{self.port}"

    def stats(self):
        return self._ask("/stats")

    def reset(self):
        return self._ask("/reset")

    def settings(self, **changes):
        return self._ask("/settings", changes)

    def hold_after(self, calls):
        """Answer this many calls in all, and hold the replies to later ones."""
        self.settings(hold_after=calls)

    def wait_until_holding(self, calls=1):
        eventually(lambda: self.stats()["held"] >= calls)

    def release(self):
        """Send the held replies, and hold no more."""
        self.settings(hold_after=None)

    def trickle_until(self, condition):
        """Send the held replies twice a second, so that a process can drain but not get far."""

        def step():
            self.hold_after(self.stats()["answered"])
            return condition()

        eventually(step, every=0.5)

    def _ask(self, path, body=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request("POST", path, json.dumps(body))
            return json.load(connection.getresponse())
        finally:
            connection.close()


@contextmanager
def running_provider(*flags):
    """The stand-in provider in a process of its own: `running_provider("--rpm", 3000)`."""
    command = [sys.executable, PROVIDER, "--port", "0", *flags]
    with start_python(command, stdout=subprocess.PIPE) as process:
        try:
            address = process.stdout.readline()
            if not address:
                raise RuntimeError(f"The provider did not start with {flags}.")
            yield RunningProvider(int(address.rpartition(":")[2]))
        finally:
            process.kill()
