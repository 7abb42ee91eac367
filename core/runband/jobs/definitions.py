"""A stored job as a document that runs again."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from runband.datasets.source import require_file
from runband.documents.json_data import check_size
from runband.errors import ConflictError, InputError, NotFoundError
from runband.jobs.service import JobService
from runband.jobs.stored_datasets import StoredDatasets
from runband.spec.definition import Definition
from runband.spec.job import FIRST_SEED
from runband.spec.load import dataset_sections
from runband.store import budgets, jobs, suites
from runband.store.database import Connection
from runband.store.jobs import JobRow

_FIRST_KEYS = "name", "tags", "dataset", "tasks", "answer", "checks", "model", "seeds", "variants"


def job_document(service: JobService, job_id: str, *, for_schedule: bool = False) -> dict[str, Any]:
    """The job on the same items and examples, with its budget as it is now.

    A schedule's names no file, and follows each named dataset that the job gave no version.
    """
    job, document, parts = _stored(service, job_id)
    try:
        for part, definition in parts.items():
            holder = _holder(document, job, part)
            with service.opener() as open_dataset:
                stored = StoredDatasets(
                    service,
                    part,
                    definition,
                    open_dataset,
                    may_upload=for_schedule,
                    follows=for_schedule,
                )
                stored.require_pools()
                holder["dataset"] = stored.own()
            if for_schedule and holder["dataset"].get("name") and not job.is_suite:
                document |= definition.unsettled  # a later version may have other labels or fields
        document = check_size(document, "")
        for each in _with_versions(document, parts):
            if each.pop("followed", False) and for_schedule:
                del each["version"]
            if for_schedule and each.get("path"):
                file = require_file(each.pop("path"))
                each["id"] = service.uploads.add(file, file.name, inspect=False).id
    except InputError as error:
        raise ConflictError(f"Job {job.id} cannot run again as it was: {error}") from None
    return _ordered(document)


def written_document(service: JobService, job_id: str) -> dict[str, Any]:
    """The job as it was written, without inline rows. It reads no items, and may not run again."""
    job, document, parts = _stored(service, job_id)
    for part, definition in parts.items():
        _holder(document, job, part)["dataset"] = dict(definition.dataset)
    if not job.is_suite:
        document |= parts[job].unsettled
    if (seeds := document.get("seeds")) and seeds == [*range(FIRST_SEED, FIRST_SEED + len(seeds))]:
        document["seeds"] = len(seeds)
    if isinstance(answer := document.get("answer"), dict) and answer.keys() == {"type"}:
        document["answer"] = answer["type"]
    for each in _with_versions(document, parts):
        each.pop("followed", None)
    return _ordered(document)


def editable_document(service: JobService, job_id: str) -> tuple[dict[str, Any], list[str]]:
    """The job as it was written, on uploads of the same items; and why any of those is missing.

    Examples and corpora stay as they were written, so that the editor can give them new sources.
    """
    job, _, parts = _stored(service, job_id)
    document, problems = written_document(service, job_id), []
    for part, definition in parts.items():
        try:
            with service.opener() as open_dataset:
                own = StoredDatasets(service, part, definition, open_dataset, may_upload=True).own()
        except InputError as error:
            problems.append(f"Job {part.id} cannot run again on the same items: {error}")
            continue
        own.pop("followed", None)
        if rows := own.pop("items", None):
            own = {"id": service.uploads.add_rows(rows, f"{part.id}.jsonl").id, **own}
        _holder(document, job, part)["dataset"] = own
    return document, problems


def _stored(
    service: JobService, job_id: str
) -> tuple[JobRow, dict[str, Any], dict[JobRow, Definition]]:
    """The job, its document with its present budget, and the definition of each of its parts."""
    job = service.find(job_id)
    with service.database.snapshot() as connection:
        parts = {p: jobs.definition(connection, p.key) for p in suites.parts(connection, job)}
        document = suites.document(connection, job.key) if job.is_suite else parts[job].document
        budget = _budget(connection, job)
    document = {key: value for key, value in document.items() if key != "budget"}
    return job, document | {"name": job.name} | ({"budget": budget} if budget else {}), parts


def _holder(document: dict[str, Any], job: JobRow, part: JobRow) -> dict[str, Any]:
    """The section of the document that has the part's `dataset`."""
    holder: dict[str, Any] = document["tasks"][part.task] if job.is_suite else document
    return holder


def _ordered(document: dict[str, Any]) -> dict[str, Any]:
    return {key: document[key] for key in (*_FIRST_KEYS, *document) if key in document}


def _with_versions(
    document: dict[str, Any], parts: dict[JobRow, Definition]
) -> Iterator[dict[str, Any]]:
    """The document's datasets, where a suite's examples have been given the versions they got."""
    sections = (each for one in parts.values() for each in dataset_sections(one.document))
    followed = {each["name"]: each["version"] for each in sections if each.get("followed")}
    for each in dataset_sections(document):
        if each.get("name") in followed and not each.get("version"):
            each |= {"version": followed[each["name"]], "followed": True}
        yield each


def _budget(connection: Connection, job: JobRow) -> dict[str, float]:
    """The ceilings that the job's replies were bought under.

    A task's are its suite's. A rescored job's own cover only its judges.
    """
    if job.suite is not None:
        return _budget(connection, jobs.require(jobs.get(connection, job.suite)))
    first = suites.parts(connection, job)[0]
    if earlier := jobs.definition(connection, first.key).rescored_from:
        with suppress(NotFoundError):
            return _budget(connection, jobs.find(connection, job.project, earlier))
    ceilings = budgets.ceilings(connection, job.key)
    return {unit: value if unit == "usd" else int(value) for unit, value in ceilings.items()}
