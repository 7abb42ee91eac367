"""Divides the tests into the quick tier (`make check`, or `pytest --quick`) and the slow rest.

A test is slow if it is marked so, uses a server's fixture, has "postgres" as a parameter, or is
listed here. Any other test fails if it starts a server or a browser.
"""

import re
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent

SERVER_FIXTURES = {
    *("postgres_server", "postgres_url", "redis_server", "redis_url"),
    *("service", "sqlite_service", "site", "browser"),
    *("lab", "one_provider"),
}

SLOW_PATHS = (
    "fleet/",
    "deploy/",
    "hf/",
    "web/test_browser",
    "strategies/test_replays.py",
    "engine/test_reference_results.py",
    "backends/test_anthropic.py",  # the vendor's client takes seconds to import
    "backends/test_batch_provider.py",
    "backends/test_function_calls.py",
    "backends/test_streams.py",
)
"""Folders and files that the quick tier does not even import."""

SLOW_TESTS = (
    "compatibility/test_releases.py::test_its_database_opens_whole",
    "compatibility/test_releases.py::test_all_that_it_offered",
)
"""The starts of the ids of slow tests in files that must stay as they were released."""

LONGEST_FIRST = (
    "fleet/test_failures.py",
    "hf/test_real.py",
    "docs/test_examples.py",
    "deploy/",
    "cli/",
    "strategies/test_re",
    "web/test_browser",
    "service/",
)
"""So that no process is left alone with a long file at the end."""

SERVER_COMMAND = re.compile(
    r"^\S*\b(initdb|postgres|redis-server|pgbouncer|docker|prometheus) |/playwright/driver/"
    r"|\brunband(_cli)? (serve|worker)\b"
)

_quick_test_is_running = False


def _location(path):
    """The path from tests/, with a slash after a folder."""
    if not path.is_relative_to(TESTS):
        return ""
    return path.relative_to(TESTS).as_posix() + "/" * path.is_dir()


def _is_slow(item):
    location = _location(item.path)
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return bool(
        item.get_closest_marker("slow")
        or SERVER_FIXTURES.intersection(item.fixturenames)
        or any(isinstance(value, str) and value == "postgres" for value in parameters)
        or f"{location}::{item.name}".startswith(SLOW_PATHS + SLOW_TESTS)
    )


def _refuse_in_a_quick_test(what):
    if _quick_test_is_running:
        pytest.fail(f"A quick test may not use {what}. Mark it with @pytest.mark.slow.")


def _audit(event, arguments):
    if event == "subprocess.Popen":
        command = " ".join(map(str, arguments[1]))
        if SERVER_COMMAND.search(command):
            _refuse_in_a_quick_test(f"'{command}'")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")


def pytest_configure():
    sys.addaudithook(_audit)


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and _location(collection_path).startswith(SLOW_PATHS):
        return True
    return None


@pytest.hookimpl(tryfirst=True)  # before `-m` reads the marks
def pytest_collection_modifyitems(config, items):
    slow = set(filter(_is_slow, items))
    for item in slow:
        item.add_marker("slow")
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[*slow])
        items[:] = [item for item in items if item not in slow]

    def rank(path):
        location = _location(path)
        matches = (n for n, start in enumerate(LONGEST_FIRST) if location.startswith(start))
        return next(matches, len(LONGEST_FIRST)), path not in files_with_slow_tests

    files_with_slow_tests = {item.path for item in slow}
    ranks = {path: rank(path) for path in {item.path for item in items}}
    items.sort(key=lambda item: ranks[item.path])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    global _quick_test_is_running
    _quick_test_is_running = not item.get_closest_marker("slow")
    try:
        return (yield)
    finally:
        _quick_test_is_running = False


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef):
    """Catches `getfixturevalue`, which the list of a test's fixtures does not show."""
    if fixturedef.argname in SERVER_FIXTURES:
        _refuse_in_a_quick_test(f"the fixture {fixturedef.argname}")
