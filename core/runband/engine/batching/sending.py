"""Puts a job's unsent calls into as few batches as the provider's limits allow."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from runband.backends.batch_api import new_token
from runband.calls import Failure
from runband.engine import prompt_cache
from runband.engine.batching import accounts, collecting
from runband.engine.batching.step import Blocked, LeaseLost, Step
from runband.models.status import Reason, Status
from runband.store import batch_calls, batch_jobs, batches, jobs
from runband.store.batch_calls import PendingCall
from runband.store.batches import BatchRow
from runband.store.database import Connection


class BatchDraft(NamedTuple):
    calls: list[PendingCall]
    """Without their requests, which are in the lines."""
    lines: list[bytes]


async def send(step: Step, any_open: bool) -> None:
    """Send what fits. With no room in the budget and no batch that could free some, pause."""
    await step.write(batch_calls.remove_answered, step.job.key)
    while not (any_open and step.lease.max_lines):
        last = await step.write(accounts.last_affordable, step.job.key)
        sent = last if isinstance(last, Reason) else await _send_one(step, last)
        if isinstance(sent, Reason) and not any_open:
            raise Blocked(sent)
        if sent is not True:
            return
        any_open = True


async def _send_one(step: Step, last_position: int | None) -> bool | Reason:
    """Whether a batch was created, or the reason why there is no money for one."""
    calls, lines = await _draft(step, last_position)
    if not calls:
        return False
    model, api = step.open(calls[0].model)
    batch = BatchRow(step.job.key, new_token(), model.name, model.identity, 0, 0.0, 0, time.time())
    recorded = await step.write(_record_intent, step, batch, calls)
    if not isinstance(recorded, BatchRow):
        return recorded or False
    try:
        batch_id = await api.create(recorded.token, lines[: recorded.lines])
    except Failure as failure:
        if failure.maybe_billed:
            raise  # the next step looks for it
        await collecting.refused(step, recorded, failure)
        return False
    # Not fenced: whoever holds the lease now is looking for this very id.
    if not await step.engine.write(batches.record_id, recorded, batch_id):
        with suppress(Failure):  # this process froze, and the batch was given up meanwhile
            await api.cancel(batch_id)
        raise LeaseLost
    step.lease.sent_at = time.time()
    return True


async def _draft(step: Step, last_position: int | None) -> BatchDraft:
    """The first unsent call, and all that may share its batch."""
    draft, group, size, after = BatchDraft([], []), None, 0, None
    while page := await step.engine.read(batch_calls.page, step.job.key, None, after):
        after, name = page[-1], (draft.calls or page)[0].model
        _, api = step.open(name)
        most = min(api.max_lines, step.lease.max_lines or api.max_lines)
        within = [c for c in page if last_position is None or c.position <= last_position]
        loaded = [(call, call.load_request()) for call in within if call.model == name]
        if loaded and group is None:
            group = api.group(loaded[0][1])
        loaded = [(call, request) for call, request in loaded if api.group(request) == group]
        # A call that has failed goes without marks, in case those were what the server refused.
        prompt_cache.marks_for(request for call, request in loaded if not call.faults)
        for call, request in loaded:
            size += len(line := api.line(call.id, request))
            if draft.lines and (size > api.max_bytes or len(draft.lines) == most):
                return draft
            draft.calls.append(call._replace(request=""))
            draft.lines.append(line)
        if len(within) < len(page):
            break
    return draft


def _record_intent(
    connection: Connection, step: Step, batch: BatchRow, calls: Sequence[PendingCall]
) -> BatchRow | Reason | None:
    """Store the batch that is about to be created, with the money for as many calls as fit."""
    for stored in batches.of_job(connection, batch.job):
        if stored.token == batch.token:  # this write went through, and is being repeated
            return stored
    job = jobs.require(jobs.get(connection, batch.job))
    if job.status != Status.RUNNING or not batch_jobs.only_waiting(connection, job.key):
        return None
    batch = batch._replace(budget_version=job.budget_version or 0)
    limits, price = step.engine.projects.get(job.project), step.definition.prices.get(batch.model)
    cap = limits.usd_per_month if limits else None
    held = accounts.hold(connection, job, batch, calls, price, cap)
    if isinstance(held, Reason):
        return held
    if not held:
        return None
    batch = batch._replace(lines=len(held), held_usd=sum(call.usd for call in held))
    batches.add(connection, batch)
    batch_calls.assign(connection, job.key, [call.id for call in held], batch.token)
    return batch
