"""The suite's own rules: what the quick tier holds, what may skip, and who has Redis."""

import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from redis import Redis

from tests.parts import exclusive_redis

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.slow


@pytest.fixture
def run_pytest(tmp_path):
    """Runs test files in `repo/tests`, under this suite's conftest. Gives each test's outcome."""
    tests = tmp_path / "repo" / "tests"
    tests.mkdir(parents=True)
    for name in ("conftest", "parts", "processes", "progress", "project", "servers", "tiers"):
        shutil.copy(ROOT / "tests" / f"{name}.py", tests)
    shutil.copy(ROOT / "pyproject.toml", tests.parent)

    def run(files, *flags, ci=""):
        for name, text in files.items():
            (tests / name).parent.mkdir(exist_ok=True)
            (tests / name).write_text(f"import subprocess, pytest\n{text}")
        command = [sys.executable, "-m", "pytest", "-v", "--continue-on-collection-errors", *flags]
        env = os.environ | {"CI": ci, "PYTHONPATH": str(ROOT)}
        done = subprocess.run(command, cwd=tests.parent, env=env, capture_output=True, text=True)
        lines = [line.split() for line in done.stdout.splitlines() if line.startswith("tests/")]
        ended = {words[0].split("::test_")[1]: words[1] for words in lines if "::" in words[0]}
        return ended, done.stdout

    return run


TIERS = """
from tests.project import COMMAND
def test_plain(): pass
@pytest.mark.slow
def test_marked(): pass
def test_fixture(redis_url): pass
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_on(kind): pass
def test_hidden_fixture(request): request.getfixturevalue("postgres_url")
def test_service(): subprocess.run([*COMMAND, "serve", "--help"])
def test_forked(project): project.start("worker").__enter__()
def test_redis(): subprocess.run(["/usr/bin/redis-server", "--version"])
def test_browser():
    from playwright.sync_api import sync_playwright
    sync_playwright().start().stop()
"""


def test_the_quick_tier_leaves_out_slow_tests_and_fails_one_that_starts_a_server(run_pytest):
    ended, output = run_pytest({"test_a.py": TIERS, "hf/test_b.py": "import absent"}, "--quick")
    refused = dict.fromkeys(["hidden_fixture", "service", "forked", "redis", "browser"], "FAILED")
    assert ended == {"plain": "PASSED", "on[sqlite]": "PASSED", **refused}
    assert len(re.findall(r"(?m)^E +Failed: A quick test may not", output)) == 5
    assert "absent" not in output


SKIPS = {
    "test_a.py": """
def test_reads(shared): pass
def test_inside(shared): pytest.importorskip("absent")
@pytest.mark.skip
def test_marked(shared): pass
def test_other(): pytest.skip()
""",
    "test_b.py": "pytest.importorskip('absent')",
}


@pytest.mark.parametrize(
    ("ci", "has_data", "outcomes"),
    [
        ("true", True, "PASSED FAILED ERROR SKIPPED"),
        ("", True, "PASSED SKIPPED SKIPPED SKIPPED"),
        ("true", False, "SKIPPED SKIPPED SKIPPED SKIPPED"),
    ],
)
def test_under_ci_a_test_on_public_data_fails_instead_of_skipping(
    run_pytest, tmp_path, ci, has_data, outcomes
):
    if has_data:
        (tmp_path / "shared" / "data").mkdir(parents=True)
    ended, output = run_pytest(SKIPS, ci=ci)
    assert [*ended.values()] == outcomes.split()
    assert ("ERROR tests/test_b.py" in output) == bool(ci and has_data)


def test_a_second_user_of_redis_waits_and_then_finds_it_empty(redis_server):
    seen = []

    def second_user():
        with exclusive_redis(redis_server):
            seen.append(redis.get("mine"))

    with Redis.from_url(redis_server) as redis:
        with exclusive_redis(redis_server):
            redis.set("mine", 1)
            (second := threading.Thread(target=second_user)).start()
            second.join(0.5)
            assert (seen, redis.get("mine")) == ([], b"1")
        second.join()
    assert seen == [None]
