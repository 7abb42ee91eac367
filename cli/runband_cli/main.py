"""The `runband` command. Each command imports what it needs when it runs, so help is quick."""

import gc
import signal
import sys
from collections.abc import Callable
from functools import cache
from importlib import metadata
from typing import Annotated

import typer

from runband.errors import InputError, RunbandError
from runband_cli.commands import (
    datasets,
    init,
    items,
    jobs,
    label,
    reference,
    results,
    run,
    schedules,
    service,
    usage,
    workflows,
)
from runband_cli.terminal import Exit, say

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (
    init.demo,
    init.init,
    reference.strategies,
    reference.schema,
    run.plan,
    run.run,
    run.follow,
    workflows.optimize,
    jobs.jobs,
    jobs.show,
    results.report,
    items.items,
    results.compare,
    label.label,
    run.rescore,
    workflows.export,
    jobs.cancel,
    run.resume,
    run.budget,
    jobs.delete,
    usage.usage,
    service.serve,
    service.worker,
    service.migrate,
):
    app.command()(command)
app.add_typer(datasets.datasets)
app.add_typer(schedules.schedules)
app.add_typer(service.keys)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(metadata.version("runband"))
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Run prompt variants over seeds, and learn whether the difference is real."""


def main() -> None:
    """Set up the process, and run the command on its command line."""
    # The default, 700, has the collector walk every trial in flight many times a second.
    gc.set_threshold(50_000, 20, 100)
    gc.disable()  # until `end_start_up`, which any command that does real work calls
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # A shell starts background commands deaf to SIGINT, and a supervisor sends SIGTERM.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    execute()


@cache
def _command() -> Callable[[list[str] | None], object]:
    """Calling `app` would build every command again from its signature."""
    return typer.main.get_command(app)


def execute(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with its status. An expected error is one line, not a traceback."""
    try:
        _command()(arguments)
    except RunbandError as error:
        say(f"Error: {error}")
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FAILED)
    except Exception as error:
        from runband.store.database import DBAPIError

        if not isinstance(error, DBAPIError):
            raise
        say(f"Error: the database failed: {error.orig}. What was stored is kept.")
        sys.exit(Exit.FAILED)
