"""A new SQLite database is made from `sqlite_schema.sql`, and an old one by the migrations."""

import sqlite3
from contextlib import closing
from functools import partial

from runband.store.database import Database
from runband.store.migrate import HEAD, migrate, run_migrations


def contents(path, create):
    """Each table, index, trigger and row, as SQL."""
    with closing(Database.in_file(path)) as database:
        create(database)
    with closing(sqlite3.connect(path)) as connection:
        return [" ".join(statement.split()) for statement in connection.iterdump()]


def test_a_new_database_is_just_what_the_migrations_make(tmp_path):
    new = contents(tmp_path / "new.db", migrate)
    assert new == contents(tmp_path / "migrated.db", partial(run_migrations, current=None))
    assert any(HEAD in statement for statement in new if statement.startswith("INSERT"))
    assert any(statement.startswith("CREATE TRIGGER") for statement in new)
    with closing(sqlite3.connect(tmp_path / "new.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
