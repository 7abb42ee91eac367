"""`runband serve` as a real process on loopback."""

import json
import os
import secrets
from pathlib import Path

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

import runband
from tests.processes import start_python
from tests.project import COMMAND, eventually

BOOTSTRAP = "bootstrap-0123456789"
METRICS_KEY = "metrics-0123456789"

on_sqlite = pytest.mark.parametrize("service", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("service", ["postgres"], indirect=True)


class Service:
    def __init__(self, folder, **env):
        own = {k: v for k, v in os.environ.items() if not k.startswith(("RUNBAND_", "OPENAI_"))}
        self.folder, self.env, self.port = folder, own | env, 0
        self.log = folder / "service.log"
        self._http = urllib3.PoolManager(retries=False, timeout=120, maxsize=8)

    def __enter__(self):
        with self.log.open("w") as log:
            command = [*COMMAND, "serve", "--port", str(self.port)]
            self.process = start_python(command, cwd=self.folder, env=self.env, stderr=log)
        self.url = eventually(self._announced)
        self.port = int(self.url.rpartition(":")[2])
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._http.clear()

    def _announced(self):
        assert self.process.poll() is None, self.log.read_text()
        return next((line["url"] for line in self.logged() if "url" in line), None)

    def logged(self):
        *whole, _ = self.log.read_text().split("\n")
        return [json.loads(line) for line in whole if line.startswith("{")]

    def ask(self, method, path, key=None, headers=(), **request):
        headers = dict(headers) | ({"Authorization": f"Bearer {key}"} if key else {})
        return self._http.request(method, self.url + path, headers=headers, **request)

    def client(self, key=None):
        return runband.Client(self.url, key)

    def metrics(self, key=None):
        reply = self.ask("GET", "/metrics", key)
        assert reply.status == 200, reply.data
        return reply.data.decode()

    def member(self, scope="admin", project=None):
        """Someone with a new key, by default in a project of their own."""
        wanted = {"name": "test", "scope": scope, "project": project or secrets.token_hex(4)}
        return Member(self, self.ask("POST", "/v1/keys", BOOTSTRAP, json=wanted).json())

    def peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])


class Member(runband.Client):
    def __init__(self, service, made):
        super().__init__(service.url, made["key"])
        self.service, self.key, self.key_id = service, made["key"], made["id"]
        self.project = made["project"]

    def ask(self, method, path, **request):
        return self.service.ask(method, path, self.key, **request)


def samples(text, name):
    """One metric's values, by their labels' values in the order of the labels' names."""
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name
    }


def problem(reply, status):
    assert reply.status == status, reply.data
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()
