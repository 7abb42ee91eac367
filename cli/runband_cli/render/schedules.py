"""Prints schedules, their runs and their findings."""

from collections.abc import Sequence
from datetime import datetime

from runband.models.schedule import Finding, Run, ScheduleView
from runband.regression.wording import explanation, judged_items, on_metric
from runband.report.formatting import dollars, percent, points
from runband.report.sentences import in_task
from runband.spec.cron import in_zone
from runband.text import printable
from runband_cli.render.trials import print_trials
from runband_cli.terminal import console, print_table

_RESULTS = {True: "regressed", False: "no regression", None: "-"}


def print_schedules(found: Sequence[ScheduleView]) -> None:
    rows = [(each.name, each.cron, each.health, next_run(each)) for each in found]
    print_table(("name", "cron", "health", "next run"), rows, "No schedules.")
    for each in found:
        for problem in filter(None, (each.reason, _warning(each), each.webhook_error)):
            print(printable(f"{each.name}: {problem}"))


def print_schedule(found: ScheduleView) -> None:
    floor, ceiling, zone = found.min_accuracy, found.max_cost_per_correct_usd, found.timezone
    facts = {
        "name": found.name,
        "cron": f"{found.cron} ({zone})",
        "health": f"{found.health}. {found.reason}" if found.reason else found.health,
        "warning": _warning(found),
        "paused since": found.paused_at and _stamp(found.paused_at, zone),
        "next run": None if found.paused_at else next_run(found),
        "last success": found.last_success_at and _stamp(found.last_success_at, zone),
        "baseline": found.baseline_job_id,
        "accuracy floor": None if floor is None else percent(floor),
        "$/correct limit": None if ceiling is None else dollars(ceiling),
        "webhook": found.webhook_error or found.webhook,
    }
    for label, fact in facts.items():
        if fact:
            print(printable(f"{label:<17}{fact}"))


def print_runs(runs: Sequence[Run], timezone: str) -> None:
    rows = [
        (
            run.job_id or "-",
            f"{in_zone(run.created_at, timezone):%Y-%m-%d %H:%M}",
            run.status,
            _result(run),
            "-" if run.items_judged is None else f"{run.items_judged:,} of {run.items_total:,}",
        )
        for run in runs
    ]
    print_table(("id", "started", "status", "result", "judged"), rows, "No runs.")
    if runs:
        print(f"Times are in {timezone}.")
    for run in runs:
        accepted = "It regressed, and was then pinned." if run.accepted else None
        if note := accepted or run.reason or run.warning:
            print(printable(f"{run.job_id or _stamp(run.created_at, timezone)}: {note}"))


def next_run(schedule: ScheduleView) -> str:
    return "-" if schedule.paused_at else _stamp(schedule.next_run_at, schedule.timezone)


def print_finding(finding: Finding) -> None:
    out = console()
    result = "not judged" if finding.regressed is None else _RESULTS[finding.regressed]
    result += judged_items(finding.items_judged, finding.items_total)
    against = f" against {finding.baseline_job_id}" if finding.baseline_job_id else ""
    out.print(f"Job {finding.job_id}{against}: {result}", style="bold")
    for line in [*explanation(finding), *(f"Warning: {each}" for each in finding.warnings)]:
        out.print(printable(line), soft_wrap=True)
    out.line()
    parts = [(task.name, variant) for task in finding.tasks for variant in task.variants]
    any_fell = any(variant.regressed for _, variant in parts) if parts else finding.regressed
    for task, variant in parts or [("", each) for each in finding.variants]:
        if (contrast := variant.against_baseline) and (variant.regressed or not any_fell):
            on = on_metric(contrast.comparison, contrast.metric)
            where = f"{on} for" if on else " on"
            for flip in contrast.flipped:
                change = points(flip.change, signed=True)
                shown = (
                    "the baseline, and then this run" if flip.old else "the older job is deleted"
                )
                out.print(printable(in_task(task, f"{change} points{where} this item: {shown}")))
                print_trials(filter(None, (flip.old, flip.new)), out)


def _result(run: Run) -> str:
    if run.was_baseline:
        return "was baseline"
    return "baseline" if run.is_baseline else _RESULTS[run.regressed]


def _warning(schedule: ScheduleView) -> str | None:
    return schedule.last_run.warning if schedule.last_run else None


def _stamp(moment: datetime, timezone: str) -> str:
    return f"{in_zone(moment, timezone):%Y-%m-%d %H:%M %Z}"
