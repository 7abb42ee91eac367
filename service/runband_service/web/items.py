"""The page that lists a job's items, and their download."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query, Request, Response

from runband.jobs.reader import JobReader
from runband.models.status import Status
from runband.models.views import JobView
from runband.report.labels import VariantLabels
from runband.report.trial_export import csv_lines
from runband.store import items
from runband.store.database import Connection
from runband.store.item_search import search_items
from runband.store.jobs import to_datetime
from runband.store.pairing import Pairing
from runband.trials import Outcome
from runband_service.api.results import items_download
from runband_service.web import item
from runband_service.web.item_columns import columns_of
from runband_service.web.item_filters import NO_ANSWER, Filters
from runband_service.web.item_listing import (
    SEARCH_TIMEOUT,
    Count,
    ListQuery,
    is_quick,
    listing,
    reported_count,
)
from runband_service.web.pages import page, page_router, redirect
from runband_service.web.signin import SignedInReader

router = page_router()
router.include_router(item.router)

MAX_OTHER_JOBS = 30


@router.get("/jobs/{job_id}/items")
def items_page(
    request: Request, principal: SignedInReader, job_id: str, query: Annotated[ListQuery, Query()]
) -> Response:
    service = principal.jobs
    pairing = query.pairing(service, job_id)
    job, wanted = service.job(pairing.listed.job.id), query.item_filter(pairing.listed)
    context: dict[str, Any] = {"job": job, "pairing": pairing, "query": query, "wanted": wanted}
    context |= {"others": _other_jobs(service, job, pairing), "outcomes": list(Outcome)}
    context |= {"labels_note": VariantLabels(pairing.listed.names).note, "no_answer": NO_ANSWER}
    with service.database.snapshot() as connection:
        if obstacle := _obstacle(connection, pairing, wanted.variant, bool(wanted.change)):
            return page(request, "items", obstacle=obstacle, **context)
        context |= {"obstacle": None}
        if query.first:
            first = search_items(connection, pairing, wanted, query.start, 1, SEARCH_TIMEOUT)
            if first.positions:
                return redirect(query.link(f"/jobs/{job.id}/items/{first.positions[0]}"))
            if first.next is not None:
                return page(request, "items", listing=None, next=first.next, **context)
        found = listing(connection, pairing, wanted, query)
        rows = pairing.rows(connection, found.positions)
        item_at = items.load_at(connection, pairing.listed.job.key, found.positions)
    if found.total == Count() and job.status == Status.SUCCEEDED and not wanted.text:
        count = reported_count(service.report(job.id), pairing, wanted)
        found = found._replace(total=count, next=None if 0 in count and not rows else found.next)
    return page(
        request,
        "items",
        listing=found,
        next=found.next,
        is_quick=is_quick(pairing, wanted),
        rows=[(position, row, item_at[position]) for position, row in rows.items()],
        target_text=item.target_text,
        layout=columns_of(pairing, wanted.variant),
        metrics=[*dict.fromkeys(filter(None, map(pairing.metric, pairing.pairs(wanted.variant))))],
        **context,
    )


@router.get("/jobs/{job_id}/items.csv")
def items_file(
    principal: SignedInReader, job_id: str, query: Annotated[Filters, Query()]
) -> Response:
    service = principal.jobs
    pairing = query.pairing(service, job_id)
    job, wanted = pairing.listed.job, query.item_filter(pairing.listed)
    rows = service.as_rows(job.id, service.found_trials(pairing, wanted))
    return items_download(job, query.words(), csv_lines(rows), "csv")


def _other_jobs(service: JobReader, job: JobView, pairing: Pairing) -> dict[str, datetime]:
    """When the jobs that it may be set against began, by id. A task's are other suites' tasks."""
    name, found = service.find(job.suite).name if job.suite else job.name, {}
    for each in service.jobs(name=name, limit=MAX_OTHER_JOBS).data:
        ids = {task.name: task.job_id for task in each.tasks} or {"": each.id}
        if (other := ids.get(job.task or "", job.id)) != job.id:
            found[other] = each.created_at
    if pairing.across_jobs:
        found.setdefault(pairing.other.job.id, to_datetime(pairing.other.job.created_at))
    return found


def _obstacle(
    connection: Connection, pairing: Pairing, variant: int | None, needs_pairs: bool
) -> str | None:
    """Why nothing can have been gained or lost. The template words it."""
    pairs = pairing.pairs(variant)
    if not pairing.across_jobs:
        return "no_baseline" if needs_pairs and not pairs else None
    if not pairing.shares_items(connection):
        return "no_item"
    if not pairs:
        return "no_partner"
    return "no_metric" if needs_pairs and not any(map(pairing.metric, pairs)) else None
