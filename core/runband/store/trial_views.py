"""Trials with their items and replies, a page at a time."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, func, select, tuple_

from runband.calls import Reply
from runband.datasets.tool_calls import output_with_calls
from runband.models.views import CallView, ToolView, TrialView
from runband.spec.metrics import REWARD
from runband.spec.outline import Outline
from runband.store import items, journal, scores, sizes
from runband.store.database import from_json, stream
from runband.store.journal import CallRecord, Record, RecordKind, ToolRecord, TrialKey
from runband.store.tables import trials
from runband.text import digest
from runband.trials import CHECK, Checked, Detail, Outcome, Spend, place_order

POSITIONS_PER_QUERY = 1000

_KEY = trials.c.position, trials.c.variant, trials.c.run
_REPLY_DETAILS = "thinking", "cut_off", "refused", "model_version", "tool_calls"
_PICTURE = re.compile(r"data:(image/[\w.+-]+);base64,[\w+/=-]+", re.ASCII)


class TrialFilter(NamedTuple):
    outcome: Outcome | None
    variant: int | None
    positions: Sequence[int] | None  # in order


def keys_after(
    connection: Connection, job: int, chosen: TrialFilter, after: TrialKey | None, limit: int
) -> list[TrialKey]:
    query = select(*_KEY).where(trials.c.job == job).order_by(*_KEY).limit(limit)
    if after is not None:
        query = query.where(trials.c.position >= after[0], tuple_(*_KEY) > after)
    if chosen.outcome is not None:
        query = query.where(trials.c.outcome == chosen.outcome)
    if chosen.variant is not None:
        query = query.where(trials.c.variant == chosen.variant)
    queries: Iterable[Executable] = [query]
    if (positions := chosen.positions) is not None:
        first = bisect_left(positions, after[0]) if after else 0
        queries = (
            query.where(trials.c.position.in_(positions[start : start + POSITIONS_PER_QUERY]))
            for start in range(first, len(positions), POSITIONS_PER_QUERY)
        )
    rows = chain.from_iterable(connection.execute(query).all() for query in queries)
    return [(position, variant, run) for position, variant, run in islice(rows, limit)]


def suspect_positions(connection: Connection, job: int, trials_per_item: int) -> list[int]:
    """The items whose trials are all wrong, with one answer as its type reads it."""
    answer = trials.c.answer
    wrong = select(trials.c.position).filter_by(job=job, outcome=Outcome.WRONG)
    agreed = wrong.group_by(trials.c.position).having(
        func.count(answer) == trials_per_item, func.min(answer) == func.max(answer)
    )
    return [position for (position,) in stream(connection, agreed.order_by(trials.c.position))]


def views(
    connection: Connection, job: int, outline: Outline, keys: Sequence[TrialKey]
) -> dict[TrialKey, TrialView]:
    """Those of the trials that have finished, in order."""
    item_at = items.load_at(connection, job, {position for position, _, _ in keys})
    records_of = defaultdict(list)
    for record in journal.load_trials(connection, job, keys):
        records_of[record.trial].append(record)
    names, found, scoring = outline.names, {}, outline.scoring
    checked_of = scores.of_trials(connection, job, keys) if scoring.checks else {}
    row_at = {at: _without_picture_data(item.problem.row) for at, item in item_at.items()}
    query = select(trials).where(trials.c.job == job, *journal.among(trials, keys)).order_by(*_KEY)
    for row in connection.execute(query):
        key = row.position, row.variant, row.run
        item, records = item_at[row.position], sorted(records_of[key], key=_strategy_order)
        detail: Detail = from_json(row.detail) if row.detail else {}
        fields, checked = detail.get("fields"), checked_of.get(key)
        numbers = dict(zip(scoring.score_names, checked.scores, strict=True)) if checked else {}
        if scoring.is_rewarded:
            numbers[REWARD] = row.fields_right
        found[key] = TrialView(
            item_id=item.id,
            variant=names[row.variant],
            seed=outline.seeds[row.run],
            input=item.problem.input,
            target=item.target,
            answer=row.answer and from_json(row.answer),
            outcome=row.outcome,
            rule=row.rule,
            error=detail.get("error"),
            escalated=detail.get("escalated"),
            scores={name: _known(numbers.get(name)) for name in scoring.always_scored},
            check_errors=detail.get("check_errors", {}),
            failed_fields=None if fields is None else [n for n in fields if not fields[n]],
            row=row_at[row.position],
            output=_without_picture_data(checked_reply(records, detail).output),
            input_tokens=row.input_tokens,
            output_tokens=row.output_tokens,
            cost_usd=row.cost_usd,
            judge_cost_usd=_judge_cost(detail, checked),
            seconds=row.seconds,
            calls=[_call_view(each) for each in records if isinstance(each, CallRecord)],
            tools=[_tool_view(each) for each in records if isinstance(each, ToolRecord)],
        )
    return found


def dataset_columns(connection: Connection, job: int, item_count: int) -> list[str]:
    """Every key of the trials' `row`, in order of first appearance. It reads all the items."""
    found: dict[str, None] = {}
    start = 0
    while start < item_count:
        ahead = range(start, min(start + POSITIONS_PER_QUERY, item_count))
        fitting = len(sizes.fitting(sizes.of_items(connection, job, ahead))) or len(ahead)
        for item in items.load_at(connection, job, ahead[:fitting]).values():
            found |= dict.fromkeys(item.problem.row)
        start += fitting
    return list(found)


def _known(score: float | None) -> float | None:
    """None in place of the stored marks for a score that failed or is unknown."""
    return score if score is not None and score >= 0 else None


def _judge_cost(detail: Detail, checked: Checked | None) -> float | None:
    of_answer = Spend._make(detail["judge"]) if "judge" in detail else Spend()
    return (of_answer.plus(checked.spend) if checked else of_answer).cost_usd


def checked_reply(records: Iterable[Record], detail: Detail, answer: str | None = None) -> Reply:
    """The trial's own reply that its checks saw, or else its last one that holds `answer`."""
    calls = (r for r in records if isinstance(r, CallRecord) and _maker(r)[0] == "own")
    replies = {
        c.place: c.result.reply for c in sorted(calls, key=_strategy_order) if c.result.reply
    }
    holding = [reply for reply in replies.values() if answer and answer in reply.text]
    last = [Reply(""), *replies.values(), *holding][-1]
    reply = replies.get(detail.get("checked_at", "")) or last
    return replace(reply, output=output_with_calls(reply)) if reply.tool_calls else reply


def _without_picture_data(value: Any) -> Any:
    """Replaces each `data:` URL of a picture with its media type and hash, as in messages."""
    if isinstance(value, str):
        return _PICTURE.sub(lambda url: f"{url[1]} {digest(url[0], 8).hex()}", value)
    if isinstance(value, dict):
        return {key: _without_picture_data(each) for key, each in value.items()}
    return [_without_picture_data(each) for each in value] if isinstance(value, list) else value


def _maker(call: CallRecord) -> tuple[str, str | None]:
    """The `kind` and `name` of a call's view."""
    if call.probe is not None:
        return "probe", call.probe
    if call.kind is RecordKind.CHECK:
        return "judge", call.place.removeprefix(CHECK).rpartition(".")[0]
    return "judge" if call.kind is RecordKind.GRADING else "own", None


def _strategy_order(record: Record) -> tuple[bool, bool, list[tuple[int, str]]]:
    """The strategy's own calls by place, then the judges', and then the probes' calls."""
    steps = place_order(record.place)
    if isinstance(record, ToolRecord):
        return False, False, steps
    return record.probe is not None, record.kind is not RecordKind.CALL, steps


def _tool_view(use: ToolRecord) -> ToolView:
    result = {"result": use.result.text, "failed": use.result.failed}
    return ToolView.model_validate(use._asdict() | result)


def _call_view(call: CallRecord) -> CallView:
    reply, usage = call.result.reply, call.result.usage
    fields = call._asdict() | call.result._asdict() | {"usage": usage and usage._asdict()}
    fields["kind"], fields["name"] = _maker(call)
    if reply:
        fields |= {name: getattr(reply, name) for name in _REPLY_DETAILS}
        fields["reply"] = reply.text
    return CallView.model_validate(fields)
