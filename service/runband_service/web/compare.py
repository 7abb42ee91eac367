"""Two jobs side by side: the verdict, the totals, what differed, and the items gained and lost."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import Query, Request, Response

from runband.errors import InputError, NotFoundError
from runband.items import Item
from runband.jobs.differences import differences
from runband.jobs.reader import JobReader
from runband.models.status import Status
from runband.report.labels import VariantLabels
from runband.report.layout import comparison_layout
from runband.store import items, jobs, suites
from runband.store.item_search import ItemFilter, search_items
from runband.store.jobs import JobRow, to_datetime
from runband.store.pairing import PairedJob, Pairing
from runband_service.web.compare_tables import Flips, edits, flips_of, scores, totals
from runband_service.web.item_filters import Filters, Partners
from runband_service.web.pages import page, page_router
from runband_service.web.signin import SignedInReader

router = page_router()

MAX_CHOICES = 1000
MAX_QUICK_TRIALS = 16_000
MAX_QUICK_PAIRS = 12
"""A comparison is never stored. Past either size, the page comes first and the verdict after it."""
SAMPLE_SIZE = 5
SAMPLE_TIMEOUT = 0.03


class CompareQuery(Partners):
    old: str = ""
    new: str = ""
    full: bool = False
    """Work out the verdict, however long that takes."""


class FlippedItem(NamedTuple):
    flips: Flips
    link: str
    item: Item


@router.get("/compare")
def compare_page(
    request: Request, principal: SignedInReader, query: Annotated[CompareQuery, Query()]
) -> Response:
    service, chosen, problem, status = principal.jobs, [], None, 200
    for job_id in filter(None, (query.old.strip(), query.new.strip())):
        try:
            chosen.append(service.find(job_id))
        except NotFoundError as error:
            problem, status = str(error), 404
    if len(chosen) == 2 and chosen[0].key == chosen[1].key:
        problem, chosen = "That is the same job twice. Choose another one.", chosen[:1]
    chosen.sort(key=lambda job: job.key)
    choices = _choices(service, chosen)
    context: dict[str, Any] = {"query": query, "choices": choices, "problem": problem}
    context |= {"selected": _selected(chosen, choices), "created": to_datetime, "old": None}
    if len(chosen) == 2:
        context |= _compared(service, chosen[0], chosen[1], query)
    return page(request, "compare", status_code=status, **context)


def _choices(service: JobReader, chosen: list[JobRow]) -> dict[str, list[JobRow]]:
    """The newest jobs and the chosen ones, by name, newest first."""
    with service.database.reading() as connection:
        unfiltered: Any = dict.fromkeys(("name", "status", "tag", "before"))
        newest = jobs.search(connection, service.project, limit=MAX_CHOICES, **unfiltered)
    by_key, by_name = {job.key: job for job in newest + chosen}, defaultdict(list)
    for key in sorted(by_key, reverse=True):
        by_name[by_key[key].name].append(by_key[key])
    return by_name


def _selected(chosen: list[JobRow], choices: Mapping[str, list[JobRow]]) -> list[str]:
    """The old and the new job's ids. One job is offered the one before it, or else after it."""
    if len(chosen) != 1:
        return [job.id for job in chosen] or ["", ""]
    (job,) = chosen
    alike = [j for j in choices[job.name] if j.status == Status.SUCCEEDED and j.key != job.key]
    if earlier := [each.id for each in alike if each.key < job.key]:
        return [earlier[0], job.id]
    return [job.id, alike[-1].id] if alike else ["", job.id]


def _compared(service: JobReader, old: JobRow, new: JobRow, query: CompareQuery) -> dict[str, Any]:
    views = service.job(old.id), service.job(new.id)
    was, now = _variants(service, old), _variants(service, new)
    asked = query.partners(now, was)
    partners = {name: partner for name, partner in asked.items() if partner}
    changed = {n: p for n, p in asked.items() if p != n and (p or n in was)}
    labels = VariantLabels(now)
    shown: dict[str, Any] = {"old": views[0], "new": views[1], "was": was, "partners": asked}
    shown |= {"labels_note": labels.note, "layout": None, "is_slow": False}
    shown |= {"tables": [], "differences": None, "edits": edits}
    if old.is_suite != new.is_suite:
        return shown
    shown["differences"] = differences(service, old, new, partners)
    is_quick = query.full or (
        sum(each.progress.done for each in views) <= MAX_QUICK_TRIALS
        and len(partners) * max(1, len(views[1].tasks)) <= MAX_QUICK_PAIRS
    )
    if is_quick or old.status == new.status == Status.SUCCEEDED:
        reports = service.report(old.id), service.report(new.id)
        tables = totals(*reports), scores(*reports, partners)
        shown["tables"] = [each.reworded(labels.apply) for each in tables if each.rows]
    if not (partners and is_quick):
        return shown | {"is_slow": bool(partners)}
    try:
        comparison = service.compare(old.id, new.id, asked)
    except InputError as error:
        return shown | {"problem": str(error)}
    flips = [*flips_of(comparison)]
    filters = Filters(now=[*changed], was=[*changed.values()])
    samples = {c: [*_samples(service, flips, asked, filters, c)] for c in ("lost", "gained")}
    shown |= {"flips": flips, "samples": samples, "layout": comparison_layout(comparison)}
    return shown | {"list_link": lambda each, change: _link(filters, each, change)}


def _variants(service: JobReader, job: JobRow) -> list[str]:
    """Their names. A suite's tasks all have the same ones."""
    with service.database.reading() as connection:
        return jobs.definition(connection, suites.parts(connection, job)[0].key).outline.names


def _link(filters: Filters, flips: Flips, change: str, item: str = "") -> str:
    chosen = {"against": flips.old, "variant": flips.variant, "metric": flips.metric}
    return filters.link(f"/jobs/{flips.new}/items{item}", change=change, **chosen)


def _samples(
    service: JobReader,
    flips: list[Flips],
    partners: Mapping[str, str],
    filters: Filters,
    change: Literal["gained", "lost"],
) -> Iterator[FlippedItem]:
    """The first few items of the list that is longest."""
    most = max(flips, key=lambda each: getattr(each, change))
    if not getattr(most, change):
        return
    pair = service.find(most.new), service.find(most.old)
    with service.database.snapshot() as connection:
        new, old = (PairedJob.of(connection, job) for job in pair)
        pairing = Pairing(new, old, most.metric, partners)
        wanted = ItemFilter(new.names.index(most.variant), change=change)
        found = search_items(connection, pairing, wanted, 0, SAMPLE_SIZE, SAMPLE_TIMEOUT)
        item_at = items.load_at(connection, new.job.key, found.positions)
    for position, item in item_at.items():
        yield FlippedItem(most, _link(filters, most, change, f"/{position}"), item)
