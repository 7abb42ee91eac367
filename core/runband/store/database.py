"""Connections and transactions, on SQLite and on Postgres."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Executable, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    IntegrityError,
    InterfaceError,
    OperationalError,
    SQLAlchemyError,
)
from sqlalchemy.exc import TimeoutError as PoolTimeout

from runband.errors import InputError
from runband.limits import BYTES_PER_PAGE
from runband.settings import Timings
from runband.text import to_json

# The layers above the store take these from here, and import nothing of SQLAlchemy.
__all__ = ["Connection", "DBAPIError", "IntegrityError", "OperationalError", "SQLAlchemyError"]

SQLITE_BUSY_TIMEOUT = 60
POSTGRES_CONNECTIONS = 20
POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "prepare_threshold": None,  # behind a pooler, the next transaction has another session
}
ROWS_PER_FETCH = 2000
SAMPLED_ROWS = 8

_READ_ONLY = "25006"
_RAISE_IF_READ_ONLY = f"""DO $$ BEGIN IF current_setting('transaction_read_only')::boolean THEN
    RAISE 'the server is read-only' USING ERRCODE = '{_READ_ONLY}'; END IF; END $$"""
_LONG_NUMBER = re.compile("[0-9]{19}")
_MAX_SEARCHED_LENGTH = 500


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.folder = Path(url.database).parent if self.is_sqlite and url.database else None
        self._idle_milliseconds = round(1000 * Timings.load().idle_transaction_timeout)
        options: dict[str, Any] = {"max_overflow": -1}
        if not self.is_sqlite:
            # Overflow connections would each start a new Postgres process at every burst.
            options = {"pool_size": POSTGRES_CONNECTIONS, "max_overflow": 0, "pool_use_lifo": True}
            options |= {"pool_pre_ping": True, "connect_args": POSTGRES_OPTIONS}
        self.engine = create_engine(url, hide_parameters=True, **options)
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            event.listen(self.engine, "handle_error", _reconnect_if_read_only)

    @classmethod
    def on_postgres(cls, address: str) -> "Database":
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
            raise InputError("RUNBAND_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME.")
        return cls(url.set(drivername="postgresql+psycopg"))

    @classmethod
    def in_file(cls, path: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(path)))

    def reading(self) -> AbstractContextManager[Connection]:
        """A connection for queries that each see the latest data."""
        return self.engine.begin()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection whose queries all see the same moment."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
            connection.commit()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # A transaction that starts as a reader fails, not waits, when it later writes.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(
                    f"SET LOCAL idle_in_transaction_session_timeout = {self._idle_milliseconds}"
                )
            yield connection

    def ping(self, *, writable: bool = False) -> None:
        """Raise a database error unless it answers, and with `writable` would take a write."""
        with self.reading() as connection:
            connection.exec_driver_sql("SELECT 1")
            if writable:
                require_writable(connection)

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # transactions begin where this module says
    connection.execute(f"PRAGMA busy_timeout = {SQLITE_BUSY_TIMEOUT * 1000}")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = NORMAL")


def _reconnect_if_read_only(context: ExceptionContext) -> None:
    """Drop the pool, since its connections would stay read-only after a failover has ended."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True


def require_writable(connection: Connection) -> None:
    """Raise the error that a write would, if the server is read-only."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(_RAISE_IF_READ_ONLY)


def _sqlstate(error: BaseException) -> str:
    return getattr(getattr(error, "orig", None), "sqlstate", None) or ""


def is_transient(error: BaseException) -> bool:
    """Whether the database is away, busy or full, as opposed to refusing what was asked."""
    if isinstance(error, OperationalError | InterfaceError | PoolTimeout):
        return True
    # Class 25: the server ended an idle transaction, or is read-only during a failover.
    return isinstance(error, DBAPIError) and (
        error.connection_invalidated or _sqlstate(error).startswith("25")
    )


def is_over_limit(error: BaseException) -> bool:
    """Whether the server answers, and ended a statement for taking too long or too much."""
    return _sqlstate(error).startswith(("54", "57014", "53200", "53400"))


def is_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", None)
    if isinstance(cause, sqlite3.Error):
        # Where a quota is the limit, SQLite knows only that a write failed.
        names = "SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"
        return getattr(cause, "sqlite_errorname", None) in names
    return _sqlstate(error) == "53100"


def describe_error(error: BaseException) -> str:
    """Describe a transient error without quoting it, so that the text is fit for a log."""
    if _sqlstate(error) == _READ_ONLY:
        return "The database is read-only"
    return "The database's disk is full" if is_full(error) else "The database is not answering"


def stream(connection: Connection, query: Executable) -> Iterator[Any]:
    """The rows of a result that may be too large to hold. Long rows are fetched few at a time."""
    count, longest = SAMPLED_ROWS, 1
    with connection.execute(query, execution_options={"stream_results": True}) as result:
        while rows := result.fetchmany(count):
            yield from rows
            for row in rows[:: max(1, len(rows) // SAMPLED_ROWS)]:
                longest = max(longest, sum(len(cell) for cell in row if isinstance(cell, str)))
            count = min(8 * count, ROWS_PER_FETCH, 1 + BYTES_PER_PAGE // longest)


def as_json(value: Any) -> str:
    return to_json(value).decode()


def from_json(stored: str) -> Any:
    # orjson would round an integer past 64 bits, and looking for one is slower than `json` is.
    if len(stored) > _MAX_SEARCHED_LENGTH or _LONG_NUMBER.search(stored):
        return json.loads(stored)
    try:
        return orjson.loads(stored)
    except orjson.JSONDecodeError:  # a NaN, which `to_json` writes on its slow path
        return json.loads(stored)
