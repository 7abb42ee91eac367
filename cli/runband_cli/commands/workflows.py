"""Commands that run a series of jobs under one budget: `optimize` and `export`."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, BinaryIO

import typer

from runband.errors import InputError
from runband_cli.commands.run import ceilings
from runband_cli.options import JobFile
from runband_cli.terminal import AsJson, Exit, JobId, connect, end_start_up, print_json, say, write

_CEILING = "A ceiling in {} for all of its jobs together, in place of the job's budget."
Dollars = Annotated[float | None, typer.Option("--budget-usd", help=_CEILING.format("dollars"))]
Tokens = Annotated[int | None, typer.Option("--budget-tokens", help=_CEILING.format("tokens"))]
Calls = Annotated[int | None, typer.Option("--budget-calls", help=_CEILING.format("calls"))]


def optimize(
    job: JobFile,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Also write the winning variant here."),
    ] = None,
    variant: Annotated[
        str | None, typer.Option(help="The variant to improve. Default: the baseline.")
    ] = None,
    proposer: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Writes the instructions. Default: the variant's."),
    ] = None,
    rounds: Annotated[int, typer.Option(help="The most rounds of proposals.")] = 3,
    candidates: Annotated[int, typer.Option(help="The proposals in a round.")] = 4,
    train: Annotated[
        float | None,
        typer.Option(help="The share or count of items to search on. Default: half, up to 200."),
    ] = None,
    usd: Dollars = None,
    tokens: Tokens = None,
    calls: Calls = None,
    as_json: AsJson = False,
) -> None:
    """Search for a better instruction, and test it on held-out items."""
    from runband.documents.loading import validate
    from runband.models.optimize import OptimizeOptions
    from runband.spec.load import load_job
    from runband.spec.suite import Suite
    from runband.workflows.optimize.instructions import as_yaml
    from runband.workflows.optimize.search import Optimizer
    from runband.workflows.series import Series
    from runband_cli.render.progress import follow
    from runband_cli.render.workflows import print_search

    end_start_up()
    given = {"variant": variant, "proposer": proposer, "rounds": rounds, "candidates": candidates}
    limits = {"train": train, "budget": ceilings(usd, tokens, calls)}
    options = validate(OptimizeOptions, given | limits, "optimize")
    loaded, _ = load_job(job)
    if isinstance(loaded, Suite):
        raise InputError(
            f"{job}: tasks: optimize searches on one dataset. Give it a job with one task's "
            "'dataset' and 'answer', and then try what it finds on the suite.",
            "tasks",
        )
    if out and out.exists() and out.samefile(job):
        raise InputError(f"--out would replace {job} with one variant. Name another file.")

    def show() -> None:
        print_json(found) if as_json else print_search(found, written)

    with _atomic_output(out) as draft:
        with _exit_on_stop():
            series = Series(connect(), options.budget or loaded.budget, follow)
            found = Optimizer(series, loaded, options, say).run()
        written = as_yaml(found.variants[-1].name, found.search.variant)
        draft.write(written.encode())
        if found.search.unmet:  # leaving the block here keeps the draft from --out
            show()
            raise typer.Exit(Exit.VERDICT)
    show()


def export(
    job_id: JobId,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Default: standard output."),
    ] = None,
    variant: Annotated[str | None, typer.Option(help="Only this variant's chains.")] = None,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="A right and a wrong chain of one item on each line.")
    ] = False,
    prune: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="A teacher that keeps, shortens or drops each step."),
    ] = None,
    per_item: Annotated[int | None, typer.Option(min=1, help="The most lines for an item.")] = None,
    bare: Annotated[bool, typer.Option("--bare", help="Also answers without steps.")] = False,
    usd: Dollars = None,
    tokens: Tokens = None,
    calls: Calls = None,
    as_json: AsJson = False,
) -> None:
    """Write a job's correct chains as fine-tuning data."""
    from runband.documents.loading import validate
    from runband.workflows.export.writing import ExportOptions, write_export
    from runband_cli.render.progress import follow
    from runband_cli.render.workflows import print_export_summary, print_lines

    given = {"variant": variant, "pairs": pairs, "prune": prune, "per_item": per_item, "bare": bare}
    options = validate(ExportOptions, given | {"budget": ceilings(usd, tokens, calls)}, "export")
    path = None if str(out) == "-" else out
    write("")  # takes standard output for the data, before a user's own function can print
    with _atomic_output(path) as draft:
        with _exit_on_stop():
            done = write_export(connect(), job_id, options, draft, follow)
        if path is None:
            print_lines(draft, done if as_json else None)
    if path and as_json:
        print_json(done)
    print_export_summary(done, path)


@contextmanager
def _exit_on_stop() -> Iterator[None]:
    """Turn a series that stops short into advice and an exit status."""
    from runband.workflows.series import Failed, Interrupted, SeriesStopped

    try:
        with redirect_stdout(sys.stderr):  # a user's own function may print
            yield
    except (SeriesStopped, KeyboardInterrupt) as stop:
        say(str(stop) or "Interrupted.")
        if isinstance(stop, Failed):
            raise typer.Exit(Exit.FAILED) from None
        say("To continue, run the command again. The replies so far are in the cache.")
        interrupted = isinstance(stop, Interrupted | KeyboardInterrupt)
        raise typer.Exit(Exit.INTERRUPTED if interrupted else Exit.INCOMPLETE) from None


@contextmanager
def _atomic_output(path: Path | None) -> Iterator[BinaryIO]:
    """A scratch file, copied to the path if all goes well. A bad path is refused at the start."""
    if path:
        existed = path.is_symlink() or path.exists()
        with _write_errors(path):
            if not path.is_fifo():  # whose reader would take this for the end
                path.open("ab").close()
            if not existed:
                path.unlink()
    with TemporaryFile() as draft:
        yield draft
        if path:
            draft.seek(0)
            with _write_errors(path), path.open("wb") as file:
                shutil.copyfileobj(draft, file)


@contextmanager
def _write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from None
