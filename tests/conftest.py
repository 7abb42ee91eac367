"""Fixtures that every folder shares."""

import gc
import json
import os
from contextlib import ExitStack, chdir
from pathlib import Path
from unittest import mock

import pytest

pytest.register_assert_rewrite("tests.project", "tests.service.running", "tests.web.dashboard")

# Before NumPy is imported. Its idle threads spin, on cores that other test processes need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# At the default of 700, the collector takes a good part of the time for imports and for jobs.
gc.set_threshold(20_000)

import runband  # noqa: E402
from tests.processes import forking  # noqa: E402
from tests.project import Project, environment_without_settings, figures  # noqa: E402
from tests.servers import running_provider  # noqa: E402

pytest_plugins = ["tests.parts", "tests.progress", "tests.tiers"]

SHARED = Path(__file__).parents[2] / "shared" / "data"


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time of their making, and every process must name a test alike."""
    if isinstance(val, bytes):
        return argname
    return ascii(val[:40]).strip("'\"") if isinstance(val, str) else None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Nearly all that imports make stays alive, so there is little to collect."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.enable()


def pytest_collection_finish():
    """Sweeping all that is imported by now would stall a test for longer than its timeouts."""
    gc.freeze()


def _fail_if_skipped(report):
    """Under CI, where the public data is, a skip would hide that a published figure has moved."""
    if report.skipped and os.environ.get("CI") and os.path.lexists(SHARED):
        report.outcome = "failed"
        report.longrepr = f"Tests on public data may not skip under CI: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if "shared" in item.fixturenames:
        _fail_if_skipped(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """A module that skips as a whole never says which of its tests use the data."""
    report = yield
    _fail_if_skipped(report)
    return report


@pytest.fixture(scope="session", autouse=True)
def forked_processes():
    with forking():
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of public datasets and recordings."""
    if not SHARED.is_dir():
        pytest.skip("needs the public test data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def reference_report(tmp_path_factory):
    """Gives the figures of a job that nothing interrupts, and runs each job only once.

    It has a folder and a provider of its own, so it leaves nothing in a test's.
    """
    known = {}

    def run(job, **settings):
        name = json.dumps([job, settings])
        if name not in known:
            project = Project(tmp_path_factory.mktemp("reference"))
            with (
                running_provider() as provider,
                chdir(project.folder),
                mock.patch.dict(os.environ, environment_without_settings(), clear=True),
            ):
                project.use(provider, **settings)
                known[name] = figures(runband.run(job))
        return known[name]

    return run


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder to work in, with none of the developer's own settings."""
    for name in os.environ.keys() - environment_without_settings():
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture
def lab(project):
    """Starts a stand-in provider with some flags, and makes it the project's backend `lab`."""
    with ExitStack() as running:

        def start(*flags, **settings):
            provider = running.enter_context(running_provider(*flags))
            project.use(provider, **settings)
            return provider

        yield start
