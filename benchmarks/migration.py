"""Times the migration of a million calls that release 0.1.0 stored."""

import gzip
import re
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg

from runband.store.database import Database
from runband.store.migrate import migrate
from scripts.servers import Postgres
from tests.parts import local

CALLS = 1_000_000
RELEASE = Path(__file__).parents[1] / "tests/compatibility/0.1.0"


def multiply(connection):
    """Copy the stored calls and trials to new positions, until there are about CALLS calls."""
    [(stored,)] = connection.execute("SELECT count(*) FROM calls")
    copies = f"""WITH RECURSIVE copies(n) AS
        (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < {CALLS // stored})"""
    for table in ("calls", "trials"):
        names = [column[0] for column in connection.execute(f"SELECT * FROM {table}").description]
        values = ", ".join("position + 1000 * n" if name == "position" else name for name in names)
        connection.execute(f"{copies} INSERT INTO {table} SELECT {values} FROM {table}, copies")
    connection.commit()
    [(calls, size)] = connection.execute("SELECT count(*), avg(length(content)) FROM calls")
    return f"{calls:,} calls of {size:.0f} characters"


def seconds_to_migrate(database):
    with closing(database):
        started = time.monotonic()
        migrate(database)
        return time.monotonic() - started


def main():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "runband.db")
        file.write_bytes(gzip.decompress((RELEASE / "sqlite.db.gz").read_bytes()))
        with closing(sqlite3.connect(file)) as connection:
            stored = multiply(connection)
        print(f"SQLite, {stored}: {seconds_to_migrate(Database.in_file(file)):.0f} s")
    with local(Postgres) as postgres:
        dump = gzip.decompress((RELEASE / "postgres.sql.gz").read_bytes())
        with psycopg.connect(postgres.url) as connection:
            connection.execute(re.sub(rb"(?m)^\\(un)?restrict .*", b"", dump))  # psql's own
        with psycopg.connect(postgres.url) as connection:
            stored = multiply(connection)
        print(f"Postgres, {stored}: {seconds_to_migrate(Database.on_postgres(postgres.url)):.0f} s")


if __name__ == "__main__":
    main()
