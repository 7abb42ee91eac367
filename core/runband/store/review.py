"""Reads which trials a metric has scored, and what they replied."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from runband.answers.free_text import visible_text
from runband.spec.metrics import ACCURACY
from runband.spec.outline import Scoring
from runband.store import journal, scores
from runband.store.database import from_json
from runband.store.journal import TrialKey
from runband.store.outcomes import HAS_UNMARKED_CUT_OFF
from runband.store.tables import trials
from runband.store.trial_views import checked_reply
from runband.trials import Detail, Outcome


class Replied(NamedTuple):
    """The reply that ended a trial."""

    text: str
    """Without its thinking."""
    output: dict[str, Any]
    answer: str | None


def last_position(connection: Connection, job: int) -> int:
    """That of the last item with a finished trial; -1 if there is none."""
    last = connection.scalar(select(func.max(trials.c.position)).where(trials.c.job == job))
    return -1 if last is None else int(last)


def scored(
    connection: Connection,
    job: int,
    scoring: Scoring,
    metric: str,
    positions: Sequence[int],
    *,
    is_finished: bool,
) -> set[TrialKey]:
    """Those of the items' trials that have a score on the metric, and a reply that is final."""
    query = select(trials.c.position, trials.c.variant, trials.c.run)
    query = query.where(trials.c.job == job, trials.c.position.in_(positions))
    if not is_finished:  # finishing may yet file such a reply as thinking
        query = query.where(trials.c.detail.is_(None) | ~HAS_UNMARKED_CUT_OFF)
    if metric == ACCURACY:
        query = query.where(trials.c.outcome.not_in([Outcome.ERROR, Outcome.SCORED]))
    keys = {(position, variant, run) for position, variant, run in connection.execute(query)}
    if metric == ACCURACY:
        return keys
    index, checked = scoring.score_names.index(metric), scores.of_items(connection, job, positions)
    return {key for key in keys if key in checked and checked[key].scores[index] >= 0}


def replies(
    connection: Connection, job: int, keys: Sequence[TrialKey], *, is_graded: bool
) -> dict[TrialKey, Replied]:
    """The replies of those of the trials that have finished.

    `is_graded` asks for those that gave the answers, and not those that checks saw.
    """
    calls_of = defaultdict(list)
    for record in journal.load_trials(connection, job, keys):
        calls_of[record.trial].append(record)
    columns = trials.c["position", "variant", "run", "answer", "detail"]
    query = select(*columns).where(trials.c.job == job)
    found = {}
    for position, variant, run, stored, written in connection.execute(
        query.where(*journal.among(trials, keys))
    ):
        key, answer = (position, variant, run), stored and from_json(stored)
        detail: Detail = from_json(written) if written else {}
        reply = checked_reply(calls_of[key], detail, answer if is_graded else None)
        is_made_up = detail.get("checked_at") == "" and answer is not None
        text = answer if is_made_up else visible_text(reply.text)
        found[key] = Replied(text, reply.output, answer)
    return found
