"""Commands that manage schedules."""

from pathlib import Path
from typing import Annotated

import typer

from runband.errors import InputError, NotFoundError
from runband.models.status import ACTIVE
from runband.settings import EnvSettings
from runband.text import printable
from runband_cli.options import Detach
from runband_cli.terminal import (
    AsJson,
    Exit,
    JobId,
    connect,
    print_json,
    print_json_list,
    require_service,
    say,
)

schedules = typer.Typer(name="schedules", help="Manage nightly runs.", rich_markup_mode=None)

Name = Annotated[str, typer.Argument(metavar="NAME", help="A schedule's name.")]


@schedules.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_schedules(as_json)


@schedules.command("list")
def list_schedules(as_json: AsJson = False) -> None:
    """List schedules, with their health."""
    from runband_cli.render.schedules import print_schedules

    found = connect().schedules().data
    print_json_list(found) if as_json else print_schedules(found)


@schedules.command()
def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Schedules, in YAML or JSON.")],
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the schedules that the file lacks.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make or update the schedules in a file, and store the files that they name."""
    from runband.spec.schedule_file import load_schedules
    from runband_cli.render.schedules import print_schedules

    runner, wanted, applied = connect(), load_schedules(file), []
    for name, schedule in wanted.items():
        try:
            applied.append(runner.put_schedule(name, schedule))
        except InputError as error:
            raise InputError(f"{file}: {name}: {str(error).removeprefix('schedule: ')}") from None
        say(f"Applied {name}.")
    for each in runner.schedules().data if prune else ():
        if each.name not in wanted:
            say(f"Deleted {runner.delete_schedule(each.name).name}.")
    _say_when_ticks_fire()
    print_json_list(applied) if as_json else print_schedules(applied)


@schedules.command()
def create(
    name: Name,
    job_id: JobId,
    cron: Annotated[str, typer.Option(help="When it runs, as in '30 2 * * *'.")],
    timezone: Annotated[str, typer.Option(help="A name like Europe/Berlin.")] = "UTC",
    webhook: Annotated[str | None, typer.Option(help="A webhook of runband.yaml.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a schedule that runs a stored job again and again."""
    from runband_cli.render.schedules import print_schedule

    runner = connect()
    if any(each.name == name for each in runner.schedules().data):
        raise InputError(f"There is a schedule '{name}'. Change it with 'runband schedules apply'.")
    wanted = {"cron": cron, "timezone": timezone, "job_id": job_id, "webhook": webhook}
    made = runner.put_schedule(name, wanted)
    say(f"Its first good run will be its baseline, unless you run: runband schedules pin {name} ID")
    _say_when_ticks_fire()
    print_json(made) if as_json else print_schedule(made)


@schedules.command()
def pause(name: Name, as_json: AsJson = False) -> None:
    """Stop a schedule's ticks. It keeps its baseline and its history."""
    found = connect().pause_schedule(name)
    if found.last_run and found.last_run.status in ACTIVE:
        say(f"Its run goes on. To stop that too: runband cancel {found.last_run.job_id}")
    print_json(found) if as_json else print(f"Paused {found.name}.")


@schedules.command()
def resume(name: Name, as_json: AsJson = False) -> None:
    """Let a paused schedule run again, from its next tick on."""
    from runband_cli.render.schedules import next_run

    found = connect().resume_schedule(name)
    print_json(found) if as_json else print(f"{found.name} next runs at {next_run(found)}.")


@schedules.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show one schedule. With --json, its job too."""
    from runband_cli.render.schedules import print_schedule

    found = connect().schedule(name)
    print_json(found) if as_json else print_schedule(found)


@schedules.command()
def run(
    name: Name,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Run a schedule now, and print its report. Exits with 3 if it has regressed."""
    from runband.regression.wording import coverage, explanation, judged_items
    from runband_cli.render.progress import run_and_print

    runner = connect()
    if detach:
        require_service()
        job = runner.run_schedule(name)
        return print_json(job) if as_json else print(job.id)
    report = run_and_print(lambda watch: runner.wait(runner.run_schedule(name).id, watch), as_json)
    ended = next(each for each in runner.history(name).data if each.job_id == report.job.id)
    if ended.regressed:
        for line in [f"{name} has regressed.", *explanation(runner.regression(report.job.id))]:
            say(line)
        raise typer.Exit(Exit.VERDICT)
    if ended.reason:
        say(ended.reason)
        raise typer.Exit(Exit.INCOMPLETE)
    if ended.is_baseline:
        return say(f"This run is the baseline of {name}.")
    say(f"No regression was measured{judged_items(ended.items_judged, ended.items_total)}.")
    finding = runner.regression(report.job.id, flipped=0)
    if any(coverage(finding)) or None in (each.regressed for each in finding.variants):
        for line in explanation(finding):
            say(line)
    return None


@schedules.command()
def history(
    name: Name,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The most runs to list.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List a schedule's runs, newest first."""
    from runband_cli.render.schedules import print_runs

    runner = connect()
    found = runner.history(name, limit=limit).data
    print_json_list(found) if as_json else print_runs(found, runner.schedule(name).timezone)


@schedules.command()
def explain(
    name: Name,
    job_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: its newest compared run.")
    ] = None,
    flipped: Annotated[
        int, typer.Option(min=0, max=1000, help="The most flipped items for each variant.")
    ] = 5,
    as_json: AsJson = False,
) -> None:
    """Say how a run differs from the baseline, with both replies to items that flipped."""
    from runband_cli.render.schedules import print_finding

    runner = connect()
    for run in [] if job_id else runner.history(name).data:
        if run.regressed is not None or run.items_judged is not None or run.accepted:
            job_id = run.job_id
            break
        if run.reason:
            say(f"A newer run was not compared. {run.reason}")
    if job_id is None:
        raise NotFoundError(
            f"No recent run of '{name}' was compared with a baseline. To see why: runband "
            f"schedules history {name}"
        )
    found = runner.regression(job_id, flipped=flipped)
    if found.schedule != name:
        raise InputError(f"Job {found.job_id} is a run of '{found.schedule}', and not of '{name}'.")
    if (baseline := runner.schedule(name).baseline_job_id) != (found.baseline_job_id or None):
        say(f"Since this run, job {baseline} has become the baseline.")
    print_json(found) if as_json else print_finding(found)


@schedules.command()
def pin(name: Name, job_id: JobId, as_json: AsJson = False) -> None:
    """Make a job the baseline that later runs are compared with."""
    found = connect().pin_baseline(name, job_id)
    print_json(found) if as_json else print(f"Pinned {found.baseline_job_id}.")


@schedules.command()
def delete(name: Name, as_json: AsJson = False) -> None:
    """Remove a schedule. Its jobs stay."""
    found = connect().delete_schedule(name)
    print_json(found) if as_json else print(printable(f"Deleted {found.name}."))


def _say_when_ticks_fire() -> None:
    if not EnvSettings().server:
        say("Schedules tick only while 'runband serve' runs on this database.")
