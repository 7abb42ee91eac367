"""The image, built and run. `make test` does not collect this file: run `make image-test`."""

import re
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import urllib3

import runband
from runband_service.web.rendering import asset
from scripts.image import built_image
from scripts.servers import free_port
from tests.deploy.programs import output_of
from tests.parts import docker_answers, exclusive_redis, new_database
from tests.project import eventually, job_of, sums, totals
from tests.servers import running_provider

KEY = "k" * 32
TIMEOUT = 180
ADDITIONS = [
    {"question": "Write add(a, b).", "answer": "assert add(2, 3) == 5", "reply": reply}
    for reply in ("def add(a, b): return a + b", "def add(a, b): return a - b")
]
HALVES = [
    {"question": "What is half of 1?", "answer": r"\frac{1}{2}", "reply": rf"\boxed{{{reply}}}"}
    for reply in (r"\frac{\sqrt{4}}{4}", r"\frac{\sqrt{2}}{4}")
]


@pytest.fixture(scope="module")
def image():
    with built_image(docker_answers()) as built:
        yield built


@pytest.fixture(scope="module")
def provider():
    with running_provider() as running:
        yield running


@pytest.fixture(scope="module")
def settings(image, postgres_server, redis_server):
    """The variables that lead to a Redis, and to a database that the image has migrated."""
    with new_database(postgres_server) as database, exclusive_redis(redis_server) as redis:
        env = {"RUNBAND_DATABASE_URL": database, "RUNBAND_REDIS_URL": redis}
        output_of(*image.command(*image.config()["Entrypoint"], "migrate", **env))
        yield env


@pytest.fixture(scope="module")
def url(image, settings, provider):
    """The service, from the image's default command, with one worker."""
    port = free_port()
    serve = [*image.config()["Cmd"], "--host", "127.0.0.1", "--port", str(port)]
    lab = {"OPENAI_BASE_URL": f"{provider.url}/v1", "OPENAI_API_KEY": "a provider's key"}
    with (
        running(image, serve, settings | {"RUNBAND_BOOTSTRAP_KEY": KEY}) as service,
        running(image, ["worker", "--heartbeat-file", "/tmp/heartbeat"], settings | lab) as worker,
    ):
        address = f"http://127.0.0.1:{port}"
        eventually(lambda: service.poll() is not None or is_ready(address), TIMEOUT, 0.3)
        assert service.poll() is None
        yield address
    assert worker.returncode == 0, "SIGTERM did not stop the worker cleanly"


@contextmanager
def running(image, arguments, env):
    command = image.command(*image.config()["Entrypoint"], *arguments, **env)
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    try:
        yield process
    finally:
        image.terminate(process)
        try:
            process.wait(TIMEOUT)
        finally:
            process.kill()


def is_ready(url):
    with suppress(urllib3.exceptions.HTTPError):
        return get(f"{url}/readyz").status == 200
    return False


def get(url, **headers):
    return urllib3.request("GET", url, headers=headers, retries=False, timeout=TIMEOUT)


def report_of(url, job):
    client = runband.Client(url, KEY)
    job_id = client.submit(job).id
    eventually(lambda: client.job(job_id).status not in ("queued", "running"), TIMEOUT, 0.3)
    report = client.report(job_id)
    assert report.job.status == "succeeded", report.job
    return report


def test_its_user_is_not_root_and_can_write_only_to_the_volumes(image):
    assert output_of(*image.command("sh", "-c", "id -un; id -G")).split() == ["runband", "10001"]
    writable = "find /opt /models ! -type l ( -user runband -o -group runband -o -perm -o+w )"
    assert output_of(*image.command(*writable.split())).split() == ["/models"]


def test_the_sandbox_is_compiled_already(image):
    program = "from runband.sandbox import cache; print(cache.find(cache.default_folder()))"
    assert Path(output_of(*image.command("python", "-c", program))).parent == Path("/opt/sandbox")


def test_the_builds_settings_are_not_in_it(image):
    assert not [entry for entry in image.config()["Env"] if re.match("PIP_|UV_|SSL_", entry)]


def test_the_demo_runs_on_sqlite(image):
    """Its data and SQLite's schema are files of the package, which the fleet never opens."""
    assert "succeeded" in output_of(*image.command(*image.config()["Entrypoint"], "demo"))


def test_a_job_calls_a_provider(url, provider):
    counted = totals(report_of(url, job_of(sums(50), model="openai/acc-70")))
    assert counted["answered"] == 50
    assert counted.items() <= provider.stats().items()


@pytest.mark.parametrize(
    ("answer", "rows"), [("code", ADDITIONS), ("math", HALVES)], ids=["code", "math"]
)
def test_the_worker_tells_a_right_answer_from_a_wrong_one(url, answer, rows):
    [variant] = report_of(url, job_of(rows, answer=answer, model="replay/reply")).variants
    assert (variant.outcomes.correct, variant.outcomes.wrong) == (1, 1)


def test_the_dashboard_is_served(url):
    job_id = report_of(url, job_of(sums(5), model="sim/water")).job.id
    signed_in = urllib3.request(
        "POST", f"{url}/sign-in", body=f"key={KEY}", headers={"Origin": url}, retries=False
    )
    cookie = signed_in.headers["Set-Cookie"].partition(";")[0]
    pages = ["/", "/jobs", "/new", "/compare", "/schedules", "/schedules/new", "/spend"]
    pages += [f"/jobs/{job_id}{page}" for page in ("", "/items", "/items/0", "/report.html")]
    for path in pages:
        page = get(url + path, Cookie=cookie)
        assert (path, page.status) == (path, 200)
        assert page.headers["Content-Type"].startswith("text/html")


def test_the_static_files_are_whole(url):
    for name in "runband.css", "runband.js", "icon.svg":
        assert get(f"{url}/static/{name}").data.decode() == asset(name.partition(".")[2]) != ""
    linked = re.findall(r'"(/docs/static/[^"]+)"', get(f"{url}/docs").data.decode())
    assert {get(url + path).status for path in linked} == {200}
