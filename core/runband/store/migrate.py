"""Brings a database to the schema that this version knows."""

import time
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from runband.errors import RunbandError
from runband.store.database import Database, OperationalError
from runband.store.tables import metadata

# Named here so that a command on an up-to-date database need not import Alembic.
HEAD = "0012"
SQLITE_SCHEMA = Path(__file__).with_name("sqlite_schema.sql")
MIGRATION_LOCK = 0x72756E62616E64
LOCK_TIMEOUT = 0.25
"""Well under the second after which Postgres looks for a deadlock, and ends one side of it."""


def revision(database: Database) -> str | None:
    with database.reading() as connection:
        return _revision(connection)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalars(text("SELECT version_num FROM alembic_version")).first()


def require_current(database: Database) -> None:
    """Raise unless the schema is current. Only its operator migrates a shared database."""
    if (current := revision(database)) != HEAD:
        found = f"has schema {current}" if current else "has no schema"
        raise RunbandError(
            f"The database {found}, and this version needs {HEAD}. Run 'runband migrate', or "
            "upgrade Runband if the database is newer."
        )


def migrate(database: Database) -> None:
    """Create the schema, or bring it up to date."""
    if (current := revision(database)) == HEAD:
        return
    if database.is_sqlite:
        with database.reading() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    if database.is_sqlite and current is None:
        _create_on_sqlite(database)
    else:
        run_migrations(database, current)


def _create_on_sqlite(database: Database) -> None:
    """Gives what the migrations would, without the quarter of a second that Alembic takes."""
    with database.writing() as connection:
        for statement in SQLITE_SCHEMA.read_text(encoding="utf-8").rstrip().split(";\n"):
            connection.exec_driver_sql(statement)
        connection.execute(text("INSERT INTO alembic_version VALUES (:head)"), {"head": HEAD})


def run_migrations(database: Database, current: str | None) -> None:
    """Apply each migration after the revision `current`."""
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", "runband_migrations:.")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if current is not None and current not in known:
        raise RunbandError(
            f"The database has schema {current}, from a newer Runband. Upgrade Runband to open it."
        )
    with database.writing() as connection:
        if not database.is_sqlite:
            # Whoever comes second waits here, and then finds nothing left to do.
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            if current is not None and _revision(connection) != HEAD:
                _lock_tables(connection)
        config.attributes["connection"] = connection
        command.upgrade(config, HEAD)


def _lock_tables(connection: Connection) -> None:
    """Lock all of our tables, or none and try again, so as not to deadlock with running workers."""
    present = inspect(connection).get_table_names()
    quote = connection.dialect.identifier_preparer.quote
    names = ", ".join(quote(name) for name in metadata.tables if name in present)
    connection.exec_driver_sql(f"SET LOCAL lock_timeout = {round(1000 * LOCK_TIMEOUT)}")
    while True:
        try:
            with connection.begin_nested():
                connection.exec_driver_sql(f"LOCK TABLE {names}")
            break
        except OperationalError as error:
            if not _is_lock_conflict(error):
                raise
        time.sleep(LOCK_TIMEOUT)
    connection.exec_driver_sql("SET LOCAL lock_timeout TO DEFAULT")


def _is_lock_conflict(error: OperationalError) -> bool:
    return getattr(error.orig, "sqlstate", None) in ("55P03", "40P01")  # timed out, or deadlocked
