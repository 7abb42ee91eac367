"""Real Postgres and Redis: from RUNBAND_TEST_*_URL, else from Docker, else from local programs."""

import hashlib
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import psycopg
import pytest
from filelock import FileLock
from redis import Redis
from sqlalchemy import make_url

from runband.store.database import Database
from runband.store.migrate import migrate
from scripts import servers


@cache
def docker_answers():
    probe = shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True)
    return bool(probe) and probe.returncode == 0


def require(found, advice):
    """Return what was found. If nothing was, skip the test, or under CI fail it."""
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)


def require_local_programs():
    require(servers.installed(), servers.ADVICE)


@contextmanager
def local(kind, *settings, disk=None):
    """A server of our own, which a test may stop and start."""
    require_local_programs()
    with tempfile.TemporaryDirectory(dir=disk) as folder, kind(Path(folder), *settings) as server:
        yield server


@contextmanager
def pooled(url, *settings):
    """The database's address behind a PgBouncer that gives each transaction another connection."""
    require(servers.pgbouncer_program(), servers.PGBOUNCER_ADVICE)
    with local(servers.PgBouncer, url, "server_round_robin = 1", *settings) as pooler:
        yield pooler.url


@contextmanager
def read_only(server_url, url):
    """Every connection starts again as read-only, and stays so after the block, as on a standby."""
    name = make_url(url).database
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        end = "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(end, [name])
        try:
            yield
        finally:
            admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")


@contextmanager
def small_disk(megabytes):
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "tmpfs", folder]
        subprocess.run(mount, check=True, capture_output=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@cache
def can_mount():
    try:
        with small_disk(1):
            return True
    except (OSError, subprocess.CalledProcessError):
        return False


@contextmanager
def filled(folder):
    """Leaves no room on the folder's disk, which had better be a `small_disk`."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as filler:
        with suppress(OSError):
            while filler.write(bytes(2**20)):
                pass
        yield


@contextmanager
def new_database(server_url, like=None):
    """An empty database, or a copy of the one at the URL `like`."""
    name = f"runband_test_{secrets.token_hex(4)}"
    template = f"TEMPLATE {make_url(like).database}" if like else ""
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} {template}")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def migrated(url):
    with closing(Database.on_postgres(url)) as database:
        migrate(database)
    return url


@contextmanager
def exclusive_redis(url):
    """An empty Redis that no other test process uses until the block ends.

    Processes take turns, since the URL names the only database that they may empty.
    """
    name = f"runband-test-redis-{hashlib.sha256(url.encode()).hexdigest()[:16]}.lock"
    with FileLock(Path(tempfile.gettempdir(), name)):
        with Redis.from_url(url) as redis:
            redis.flushdb()
        yield url


@pytest.fixture(scope="session")
def postgres_server():
    if url := os.environ.get("RUNBAND_TEST_DATABASE_URL"):
        yield url
    elif docker_answers():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:15", driver=None) as container:
            yield container.get_connection_url()
    else:
        with local(servers.Postgres, "fsync=off") as server:
            yield server.url


@pytest.fixture(scope="session")
def redis_server():
    if url := os.environ.get("RUNBAND_TEST_REDIS_URL"):
        yield url
    elif docker_answers():
        from testcontainers.redis import RedisContainer

        with RedisContainer("redis:7") as container:
            yield f"redis://{container.get_container_host_ip()}:{container.get_exposed_port(6379)}/0"
    else:
        with local(servers.Redis) as server:
            yield server.url


@pytest.fixture(scope="session")
def postgres_template(postgres_server):
    with new_database(postgres_server) as url:
        yield migrated(url)


@pytest.fixture
def postgres_url(postgres_server, postgres_template):
    """A new database with the schema in it."""
    with new_database(postgres_server, like=postgres_template) as url:
        yield url


@pytest.fixture
def redis_url(redis_server):
    """An empty Redis, for this test alone."""
    with exclusive_redis(redis_server) as url:
        yield url
