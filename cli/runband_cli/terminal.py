"""What every command shares: results on standard output, and all else on standard error."""

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from runband.errors import InputError
from runband.settings import EnvSettings
from runband.text import printable

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console

    from runband.client.runner import Runner


@cache
def data_stream() -> BinaryIO:
    """Standard output, taken for data alone: whatever else is printed goes to standard error."""
    sys.stdout.flush()
    stream = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # C libraries and children print there too
    return stream


def claim_output(wanted: bool) -> bool:
    if wanted:
        data_stream()
    return wanted


JobId = Annotated[str, typer.Argument(metavar="ID", help="A job's id, or 'last' for the newest.")]
AsJson = Annotated[
    bool,
    typer.Option(
        "--json", callback=claim_output, help="Print one JSON document, and nothing else."
    ),
]


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    VERDICT = 3
    INCOMPLETE = 4
    INTERRUPTED = 130


def end_start_up() -> None:
    """Turn on the collector that `main` turned off, but not for what has been imported so far.

    Collecting those objects costs 0.2 s, mostly at exit. A database or a user's module must be
    opened after this, or it might never be closed.
    """
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def connect() -> "Runner":
    """The service at RUNBAND_SERVER, or else this process."""
    settings = EnvSettings()
    if settings.server is not None:
        from runband.client.client import Client

        end_start_up()
        return Client(settings.server, settings.api_key)
    from runband.embedded import Embedded

    end_start_up()
    return Embedded()


def require_service() -> None:
    """For --detach."""
    if not EnvSettings().has_service:
        raise InputError(
            "Only a service can run a job after this command has ended. Start one with "
            "'runband serve', and set RUNBAND_SERVER to its URL."
        )


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def write(text: str) -> None:
    """Data is UTF-8 with its own line ends, whatever the locale."""
    data_stream().write(text.encode())
    data_stream().flush()


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]], if_empty: str) -> None:
    """Only names fold in a narrow terminal, so that ids can be copied."""
    from rich import box
    from rich.table import Column, Table

    if not rows:
        return print(if_empty)
    columns = (Column(heading, no_wrap=heading != "name", overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    return console().print(table)


def print_json(document: "BaseModel") -> None:
    write(document.model_dump_json(indent=2) + "\n")


def print_json_list(documents: Iterable["BaseModel"]) -> None:
    opening = "["
    for document in documents:
        write(f"{opening}\n{document.model_dump_json()}")
        opening = ","
    write("[]\n" if opening == "[" else "\n]\n")
