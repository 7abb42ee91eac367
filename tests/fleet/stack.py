"""A real fleet: a service and workers as processes, on Postgres and Redis."""

import json
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from http.client import HTTPConnection

import psycopg

from runband.store.database import Database
from runband.store.keys import KeyStore
from scripts.servers import free_port
from tests.project import eventually

SHORT_TIMINGS = {"sweep_interval": 0.5, "resend_timeout": 2, "first_backoff": 0.02}
"""Safe on a loaded machine: when one of these passes too soon, a harmless step is repeated."""

SHORT_LEASE = {
    "lease_timeout": 4,
    "renewal_interval": 0.5,
    "idle_transaction_timeout": 3,
    "slot_timeout": 2,
    "sweep_interval": 0.25,  # a gap of a third of a lease would prolong it
}
"""Only for a worker that the test kills or freezes, since load can make these lapse too."""


class Fleet:
    """Starts the fleet's processes, and talks to its service and its database."""

    def __init__(self, project, database_url, redis_url, processes, timings=SHORT_TIMINGS):
        self.project, self.database_url, self.redis_url = project, database_url, redis_url
        self.port = free_port()
        self.key = None
        self._processes = processes
        self._timings = timings
        self._logs = []

    def start(self, *arguments, timings=(), **env):
        env["RUNBAND_TEST_TIMINGS"] = json.dumps(self._timings | dict(timings))
        urls = {"RUNBAND_DATABASE_URL": self.database_url, "RUNBAND_REDIS_URL": self.redis_url}
        self._logs.append(self.project.folder / f"{arguments[0]}-{len(self._logs)}.log")
        log = self._processes.enter_context(self._logs[-1].open("w"))
        started = self.project.start(*arguments, output=log, env={**urls, **env})
        process = self._processes.enter_context(started)
        process.log = self._logs[-1]
        return process

    def serve(self, **options):
        service = self.start("serve", "--port", self.port, **options)
        eventually(lambda: service.poll() is not None or self.is_ready())
        assert service.poll() is None, service.log.read_text()
        return service

    def workers(self, count, queues="sim,api", shards=None, **options):
        flags = "--queues", queues, *(("--shards", shards) if shards else ())
        started = [self.start("worker", *flags, **options) for _ in range(count)]
        for worker in started:
            eventually(lambda w=worker: "worker ready" in w.log.read_text() or w.poll() is not None)
            assert worker.poll() is None, worker.log.read_text()
        return started

    def ask(self, method, path, body=None):
        headers = {"Content-Type": "application/json"}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            content = None if body is None else json.dumps(body)
            connection.request(method, path, content, headers)
            response = connection.getresponse()
            answer = json.load(response)
        assert response.status < 300, answer
        return answer

    def as_project(self, name):
        """The same fleet, as seen with a new key of that project. Then every request needs one."""
        other = copy(self)
        with closing(Database.on_postgres(self.database_url)) as database:
            other.key = KeyStore(database).create_key("test", project=name).key
        return other

    def submit(self, job):
        return self.ask("POST", "/v1/jobs", job)["id"]

    def job(self, job_id):
        return self.ask("GET", f"/v1/jobs/{job_id}")

    def report(self, job_id):
        """The report, once the job has stopped."""
        eventually(lambda: self.job(job_id)["status"] not in ("queued", "running"), 180, 0.2)
        return self.ask("GET", f"/v1/jobs/{job_id}/report")

    def sql(self, statement, *values):
        with psycopg.connect(self.database_url) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    def is_ready(self):
        try:
            return self.ask("GET", "/readyz")
        except (OSError, AssertionError):
            return False


@contextmanager
def running_fleet(project, database_url, redis_url, timings=SHORT_TIMINGS):
    """A fleet with no process yet. Benchmarks pass `timings={}`, for the real ones."""
    with ExitStack() as processes:
        yield Fleet(project, database_url, redis_url, processes, timings)
