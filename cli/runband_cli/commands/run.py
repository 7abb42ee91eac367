"""Commands that plan, run, follow, resume and rescore a job, and change its budget."""

from typing import Annotated

import typer

from runband.errors import InputError
from runband_cli.options import Against, Detach, FailOnOption, Format, FormatOption, JobFile
from runband_cli.terminal import AsJson, JobId, connect, console, print_json, require_service


def plan(
    job: JobFile,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", help="Run N items first, with real calls, for a likely cost."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate a job's calls, tokens, cost and time. Makes no call, unless with --sample."""
    from runband_cli.render import progress
    from runband_cli.render.plan import print_plan

    runner = connect()
    if sample is None:
        planned = runner.plan(job)
    else:
        planned = progress.follow(lambda watch: runner.plan(job, sample, watch))
    print_json(planned) if as_json else print_plan(planned, console())


def run(
    job: JobFile,
    detach: Detach = False,
    output_format: FormatOption = Format.TABLE,
    against: Against = None,
    fail_on: FailOnOption = None,
    as_json: AsJson = False,
) -> None:
    """Run a job, and print its report."""
    from runband_cli import gating
    from runband_cli.render import progress

    output_format = Format.JSON if as_json else output_format
    if detach:
        if fail_on or against is not None:
            raise InputError("--detach waits for no verdict. Drop it, or --fail-on and --against.")
        require_service()
        runner = connect()
        job_id = runner.submit(job).id
        return print_json(runner.report(job_id)) if output_format is Format.JSON else print(job_id)
    runner = connect()
    baseline = gating.baseline_of(runner, against, output_format)
    source = gating.job_to_gate(job, baseline) if fail_on or baseline else job
    report = progress.follow(lambda watch: runner.run(source, watch))
    gate = gating.gate_of(runner, report, baseline)
    gating.show(runner, gate, output_format, fail_on)
    progress.exit_by_status(report)
    return gating.exit_by_gate(gate, fail_on) if fail_on else gating.exit_by_requirements(report)


def follow(job_id: JobId, as_json: AsJson = False) -> None:
    """Wait for a job that runs elsewhere, and print its report."""
    from runband_cli.gating import exit_by_requirements
    from runband_cli.render.progress import run_and_print

    exit_by_requirements(run_and_print(lambda watch: connect().wait(job_id, watch), as_json))


def resume(
    job_id: JobId,
    budget_usd: Annotated[float | None, typer.Option(help="A new ceiling in dollars.")] = None,
    budget_tokens: Annotated[int | None, typer.Option(help="A new ceiling in tokens.")] = None,
    budget_calls: Annotated[int | None, typer.Option(help="A new ceiling in calls.")] = None,
    as_json: AsJson = False,
) -> None:
    """Continue a job that stopped, and retry its errors."""
    from runband.documents.loading import validate
    from runband.spec.budget import Budget
    from runband_cli.gating import exit_by_requirements
    from runband_cli.render.progress import run_and_print

    given = ceilings(budget_usd, budget_tokens, budget_calls)
    if given:
        validate(Budget, given, "--budget")
    runner = connect()
    exit_by_requirements(
        run_and_print(lambda watch: runner.wait(runner.resume(job_id, given).id, watch), as_json)
    )


def budget(
    job_id: JobId,
    usd: Annotated[
        float | None, typer.Option("--usd", "--budget-usd", help="A new ceiling in dollars.")
    ] = None,
    tokens: Annotated[
        int | None, typer.Option("--tokens", "--budget-tokens", help="A new ceiling in tokens.")
    ] = None,
    calls: Annotated[
        int | None, typer.Option("--calls", "--budget-calls", help="A new ceiling in calls.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a job's budget, or change it, even while the job runs."""
    from runband.documents.loading import validate
    from runband.spec.budget import Budget
    from runband_cli.render.jobs import print_budget

    if given := ceilings(usd, tokens, calls):
        validate(Budget, given, "budget")
    job = connect().set_budget(job_id, given) if given else connect().job(job_id)
    print_json(job) if as_json else print_budget(job)


def rescore(
    job_id: JobId,
    answer: Annotated[
        str | None,
        typer.Option(
            metavar="TYPE", help="A type, or a mapping: '{type: number, tolerance: 0.5}'."
        ),
    ] = None,
    no_answer: Annotated[bool, typer.Option("--no-answer", help="Go by checks alone.")] = False,
    checks: Annotated[
        str | None, typer.Option(help="A mapping or a file of checks, in place of the job's.")
    ] = None,
    metric: Annotated[str | None, typer.Option(help="What the verdict goes by.")] = None,
    metrics: Annotated[list[str] | None, typer.Option(help="Another metric to report.")] = None,
    require: Annotated[str | None, typer.Option(help="A mapping: '{short: {min: 0.9}}'.")] = None,
    dataset: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|NAME",
            help="A file or a named dataset, with corrected targets or new columns.",
        ),
    ] = None,
    budget_usd: Annotated[float | None, typer.Option(help="The judges' most dollars.")] = None,
    budget_tokens: Annotated[int | None, typer.Option(help="The judges' most tokens.")] = None,
    budget_calls: Annotated[int | None, typer.Option(help="The judges' most calls.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score a job's stored replies another way. Calls only judges."""
    from runband_cli.commands.rescore_flags import read_flags
    from runband_cli.gating import exit_by_requirements
    from runband_cli.render.progress import run_and_print

    runner, budget = connect(), ceilings(budget_usd, budget_tokens, budget_calls)
    given = read_flags(answer, no_answer, checks, metric, metrics, require, dataset)
    job = runner.rescore(job_id, **given, budget=budget)
    exit_by_requirements(run_and_print(lambda watch: runner.wait(job.id, watch), as_json))


def ceilings(usd: float | None, tokens: int | None, calls: int | None) -> dict[str, float] | None:
    """The budget that the --budget-* options give, if any does."""
    given = {"usd": usd, "tokens": tokens, "calls": calls}
    return {unit: ceiling for unit, ceiling in given.items() if ceiling is not None} or None
