"""Follows a job while it runs, and says how it ended."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TypeVar

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from runband.client.polling import PollingInterrupted, Watcher
from runband.models.report import Report
from runband.models.status import ACTIVE, ReasonCode, Status
from runband.models.views import JobView
from runband.report.formatting import count
from runband.report.terminal import print_report
from runband.settings import EnvSettings
from runband.text import printable
from runband_cli.render.jobs import resume_command
from runband_cli.terminal import Exit, console, print_json, say

T = TypeVar("T")


def follow(work: Callable[[Watcher], T]) -> T:
    """Run `work` behind a progress bar. Ctrl-C ends the command, saying how to go on."""
    screen = console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bar = Progress(
        *columns,
        TextColumn("trials"),
        TimeRemainingColumn(),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
        redirect_stdout=False,
    )
    task = bar.add_task("Loading", total=None)
    seen: JobView | None = None
    warned = False
    reasons: set[str] = set()

    def watch(job: JobView, winding_down: bool) -> None:
        nonlocal seen, warned
        before, seen = seen, job  # first, as Ctrl-C may come with the first line
        if before is None:
            size = f"{count(job.progress.total, 'trial')} of {count(job.items, 'item')}"
            tasks = f" in {count(len(job.tasks), 'task')}" if job.tasks else ""
            say(f"Job {job.id}: {size}{tasks}.")
        if job.reason and job.status in ACTIVE and job.reason not in reasons:
            reasons.add(job.reason)
            say(job.reason)
        if winding_down and not warned:
            say("Waiting for the calls in flight, which are paid for. Ctrl-C gives them up.")
            warned = True
        progress = job.progress
        bar.update(
            task, description=printable(job.name), completed=progress.done, total=progress.total
        )

    try:
        with redirect_stdout(sys.stderr), bar:  # a user's own function may print
            return work(watch)
    except KeyboardInterrupt as interruption:
        if seen and isinstance(interruption, PollingInterrupted):
            say(f"The job goes on. To follow it: runband follow {seen.id}")
            say(f"To stop it: runband cancel {seen.id}")
        elif seen:
            say(f"Interrupted. What was paid for is kept. To continue: runband resume {seen.id}")
            if seen.reason_code == ReasonCode.BATCH:
                say(f"Its batches go on, and are billed. To stop them: runband cancel {seen.id}")
        elif EnvSettings().server:
            say("Interrupted. If the job had been sent, it goes on: see 'runband jobs'.")
        raise typer.Exit(Exit.INTERRUPTED) from None


def run_and_print(work: Callable[[Watcher], Report], as_json: bool) -> Report:
    """Follow `work`, and print its report. Exits unless the job succeeds."""
    report = follow(work)
    print_json(report) if as_json else print_report(report, console())
    exit_by_status(report)
    return report


def exit_by_status(report: Report) -> None:
    """Unless the job has succeeded, say how to continue it, and exit."""
    job = report.job
    if job.status == Status.SUCCEEDED:
        return
    say(f"Job {job.id} is {job.status}. {job.reason or ''}".rstrip())
    say(f"To continue: {resume_command(job)}")
    raise typer.Exit(Exit.FAILED if job.status == Status.FAILED else Exit.INCOMPLETE)
