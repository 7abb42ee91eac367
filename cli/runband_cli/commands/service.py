"""Commands for a service's operator: its processes, its schema and its API keys."""

import time
from pathlib import Path
from typing import Annotated

import typer

from runband.errors import InputError, suggest
from runband.models.scopes import Scope
from runband.settings import EnvSettings
from runband.text import printable
from runband_cli.terminal import (
    AsJson,
    connect,
    end_start_up,
    print_json,
    print_json_list,
    print_table,
    say,
)

keys = typer.Typer(name="keys", help="Manage API keys.", rich_markup_mode=None)


def serve(
    host: Annotated[str, typer.Option(help="Beyond loopback, a key must exist.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Serve the REST API."""
    from runband_service.server import serve

    end_start_up()
    serve(host, port)


def worker(
    queues: Annotated[str, typer.Option(help="Any of sim, api and gpu, with commas.")] = "sim,api",
    shards: Annotated[int, typer.Option(min=1, help="The most shards to hold at once.")] = 64,
    heartbeat_file: Annotated[
        Path | None, typer.Option(help="Touched every 2 s, unless the worker is stuck.")
    ] = None,
) -> None:
    """Work on a service's jobs, as one of a fleet."""
    from runband.backends.config import load_config
    from runband.intake.storing import QUEUES
    from runband.jobs.database import open_database
    from runband.logs import configure_logging
    from runband_worker.worker import Worker

    end_start_up()
    names = list(dict.fromkeys(name.strip() for name in queues.split(",")))
    for name in names:
        if name not in QUEUES:
            raise InputError(f"--queues: there is no queue {name!r}. {suggest(name, QUEUES)}")
    settings = EnvSettings()
    if settings.redis_url is None:
        raise InputError(
            "A worker needs RUNBAND_REDIS_URL and RUNBAND_DATABASE_URL. Without them, "
            "'runband serve' does the work itself."
        )
    config, database = load_config(), open_database(settings)
    if heartbeat_file:
        try:
            heartbeat_file.touch()
        except OSError as error:
            raise InputError(
                f"--heartbeat-file: cannot write {heartbeat_file}: {error.strerror}."
            ) from None
    configure_logging()
    process = Worker(database, config, settings.redis_url, names, shards)
    raise typer.Exit(process.run(heartbeat_file))


def migrate(
    wait: Annotated[int, typer.Option(min=0, help="Seconds to wait for Postgres to answer.")] = 0,
) -> None:
    """Bring the database's schema up to date."""
    from runband.jobs.database import open_database
    from runband.store import migrate as schema
    from runband.store.database import Database, OperationalError

    end_start_up()
    settings = EnvSettings()
    url = settings.database_url
    database = Database.on_postgres(url) if url else open_database(settings)
    deadline, last_error = time.monotonic() + wait, None
    while True:
        try:
            database.ping()
            break
        except OperationalError as error:
            if time.monotonic() >= deadline:
                raise
            if str(error.orig) != last_error:
                last_error = str(error.orig)
                say(f"Waiting for the database: {last_error}")
        time.sleep(1)
    schema.migrate(database)
    database.close()
    print(f"The schema is at {schema.HEAD}.")


@keys.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_keys(as_json)


@keys.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who or what will use it.")],
    scope: Annotated[Scope, typer.Option(help="What it may do.")] = Scope.ADMIN,
    project: Annotated[
        str | None, typer.Option(help="Default: that of RUNBAND_API_KEY, else 'default'.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it. It is never shown again."""
    key = connect().create_key(name, scope, project)
    print_json(key) if as_json else print(key.key)
    say(f"Key {key.id} has the {key.scope} scope in project '{key.project}'.")


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List keys, newest first."""
    found = connect().keys().data
    if as_json:
        return print_json_list(found)
    rows = []
    for key in found:
        state = "revoked" if key.revoked_at else "live"
        rows.append((key.id, printable(key.name), key.project, key.scope, state))
    return print_table(("id", "name", "project", "scope", "state"), rows, "No keys.")


@keys.command()
def revoke(
    key: Annotated[str, typer.Argument(metavar="KEY", help="A key's id or name.")],
    as_json: AsJson = False,
) -> None:
    """Make a key useless, at once and for good."""
    revoked = connect().revoke_key(key)
    print_json(revoked) if as_json else print(f"Revoked {revoked.id}.")
