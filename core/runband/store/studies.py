"""Reads the study that a report is computed from."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, case, cast, exists, select

from runband.models.status import Status
from runband.report.study import (
    OUTCOME_CODES,
    RULE_CODES,
    Study,
    SuiteStudy,
    TaskStudy,
    TrialBlock,
    VariantInfo,
)
from runband.spec.outline import Outline
from runband.store import items, jobs, journal, labels, scores, suites, trial_views
from runband.store.bulk import read_numbers
from runband.store.database import as_json, from_json, stream
from runband.store.journal import RecordKind
from runband.store.outcomes import ITS_TRIAL
from runband.store.shards import finished_prefix
from runband.store.tables import calls, trials
from runband.trials import Outcome, Rule, Spend, Trial

TRIALS_PER_BLOCK = 16_384

_OUTCOME_CODE = case({o.value: code for o, code in OUTCOME_CODES.items()}, value=trials.c.outcome)
_RULE_CODE = case(
    {rule.value: code for rule, code in RULE_CODES.items() if rule},
    value=trials.c.rule,
    else_=RULE_CODES[None],
)
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_RULES = {rule.value: rule for rule in Rule}
_UNFINISHED = (calls.c.position != journal.PREPARATION) & ~exists().where(*ITS_TRIAL)
_OF_VARIANT = (calls.c.kind == RecordKind.CALL) & calls.c.probe.is_(None)
# Every trial of an application that takes no seed has this detail, which is slow to read each time.
_ONLY_UNSEEDED = as_json({"seed_ignored": True})


def study(connection: Connection, job: jobs.JobRow) -> Study:
    """What the job's report is computed from. It streams from the connection: use a snapshot."""
    definition = jobs.definition(connection, job.key)
    outline = definition.outline
    arms = [
        VariantInfo(**each.model_dump(exclude={"most_calls"}), many_calls=each.most_calls > 1)
        for each in outline.variants
    ]
    probes = dict.fromkeys(name for each in outline.variants for name in each.probes)
    prefix = None
    if definition.rounds:
        prefix = finished_prefix(connection, job.key, outline.trials_per_item)
    partial = job.status != Status.SUCCEEDED
    return Study(
        **_facts(job),
        item_count=job.item_count,
        seeds=outline.seeds,
        arms=arms,
        alpha=outline.alpha,
        margin=outline.margin,
        errors_are_wrong=outline.errors == "wrong",
        warnings=definition.warnings,
        items=items.facts(connection, job.key),
        trials=_blocks(connection, job, outline),
        detailed=_detailed(connection, job.key),
        unfinished=_spends(connection, job.key, _UNFINISHED, _OF_VARIANT) if partial else [],
        prepared=_spends(connection, job.key, calls.c.position == journal.PREPARATION),
        unfinished_probes=[
            (variant, probe, spend)
            for probe in (probes if partial else ())
            for variant, _, spend in _spends(
                connection, job.key, _UNFINISHED, calls.c.probe == probe
            )
        ],
        pool_digests=items.pool_digests(connection, job.key),
        specimens=_specimens(connection, job.key, outline),
        rounds=definition.rounds,
        prefix=prefix,
        scoring=outline.scoring,
        unseeded=_unseeded(connection, job.key),
        labels=labels.load(connection, job.key),
    )


def suite(
    connection: Connection, job: jobs.JobRow, tasks: Sequence[jobs.JobRow] | None = None
) -> SuiteStudy:
    """As `study`, for a suite. `tasks` stand in for its tasks' stored rows."""
    return SuiteStudy(
        **_facts(job),
        tasks=[
            TaskStudy(each.task or each.name, each.weight or 1, study(connection, each))
            for each in tasks or suites.tasks(connection, job.key)
        ],
    )


def _facts(job: jobs.JobRow) -> dict[str, Any]:
    """What a report says of the job or suite itself."""
    return {
        "id": job.id,
        "name": job.name,
        "status": job.status,
        "reason": job.reason,
        "reason_code": job.reason and job.reason_code,
        "reason_field": job.reason and job.reason_field,
        "created_at": jobs.to_datetime(job.created_at),
        "finished_at": job.ended_at,
    }


def _blocks(connection: Connection, job: jobs.JobRow, outline: Outline) -> Iterator[TrialBlock]:
    import numpy as np

    variants, runs, scoring = len(outline.variants), len(outline.seeds), outline.scoring
    measures, names = scoring.measure_names, scoring.score_names
    # The small integers travel as one, since the database's time goes by the cell.
    shape = job.item_count, variants, runs, len(OUTCOME_CODES), len(RULE_CODES)
    packed: ColumnElement[int] = cast(trials.c.position, BigInteger)
    for size, part in zip(
        shape[1:], (trials.c.variant, trials.c.run, _OUTCOME_CODE, _RULE_CODE), strict=True
    ):
        packed = packed * size + part
    query = select(packed, *trials.c[*Spend._fields, *measures]).where(trials.c.job == job.key)
    step = max(1, TRIALS_PER_BLOCK // (variants * runs))
    for start in range(0, job.item_count, step):
        within = trials.c.position.between(start, start + step - 1)
        table = read_numbers(connection, query.where(within))
        table = table[table[:, 0].argsort()]
        codes, amounts, measured = np.hsplit(table, [1, 1 + len(Spend._fields)])
        keys = np.unravel_index(codes[:, 0].astype(np.int64), shape)
        found = dict(zip(measures, measured.T, strict=True))
        block = TrialBlock._make([*keys, amounts, found, {}, None])
        if names:
            flat, sizes = np.ravel_multi_index(keys[:3], shape[:3]), (variants, runs, len(names))
            span = range(start, start + step)
            judges, values = scores.read_block(connection, job.key, span, sizes, flat)
            block = block._replace(scores=dict(zip(names, values.T, strict=True)), judges=judges)
        yield block


def _detailed(connection: Connection, job: int) -> Iterator[Trial]:
    columns = trials.c["position", "variant", "run", "outcome", "rule", *Spend._fields, "detail"]
    which = trials.c.job == job, trials.c.detail != _ONLY_UNSEEDED
    query = select(*columns).where(*which).order_by(*trials.primary_key)
    for position, variant, run, outcome, rule, *spend, detail in stream(connection, query):
        scored = _OUTCOMES[outcome], _RULES.get(rule)
        yield Trial(position, variant, run, *scored, Spend._make(spend), from_json(detail))


def _unseeded(connection: Connection, job: int) -> Iterator[int]:
    query = select(trials.c.variant).filter_by(job=job, detail=_ONLY_UNSEEDED)
    yield from connection.scalars(query.distinct())


def _specimens(connection: Connection, job: int, outline: Outline) -> Iterator[tuple[str, str]]:
    """The reply and the target of the job's first trial that is no error."""
    first = select(trials.c.position, trials.c.variant, trials.c.run).filter_by(job=job)
    first = first.where(trials.c.outcome != Outcome.ERROR).order_by(*trials.primary_key).limit(1)
    keys = [(position, variant, run) for position, variant, run in connection.execute(first)]
    for trial in trial_views.views(connection, job, outline, keys).values():
        own = (call for call in trial.calls if call.place[0].isdigit())
        replies = [trial.answer or "", *(call.reply for call in own if call.reply is not None)]
        yield replies[-1], str(trial.target)


def _spends(
    connection: Connection, job: int, *which: ColumnElement[bool]
) -> list[tuple[int, int, Spend]]:
    """What some answered calls used, by variant and run."""
    spent = case((calls.c.reused & calls.c.cost_usd.is_not(None), 0.0), else_=calls.c.cost_usd)
    parts = calls.c.input_tokens, calls.c.output_tokens, calls.c.cost_usd, spent
    query = select(calls.c.variant, calls.c.run, *parts).where(
        calls.c.job == job, ~calls.c.failed, calls.c.kind != RecordKind.TOOL, *which
    )
    totals: dict[tuple[int, int], Spend] = {}
    for variant, run, *used in stream(connection, query):
        totals[variant, run] = totals.get((variant, run), Spend()).plus(Spend(1, *used))
    return [(variant, run, spend) for (variant, run), spend in totals.items()]
