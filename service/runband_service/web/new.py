"""The routes that set up a job: each post stores a draft and leads to it, or starts the job."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from runband import demo, limits
from runband.documents.loading import load_document
from runband.documents.yaml_writer import to_yaml
from runband.errors import InputError, NotFoundError
from runband.jobs.definitions import editable_document
from runband.jobs.service import JobService, parse_job
from runband.jobs.targets import TargetMender
from runband.models.status import Status
from runband.text import digest
from runband_service.bodies import MAX_YAML_BYTES, bounded
from runband_service.state import State
from runband_service.web import editor
from runband_service.web.draft_page import draft_page
from runband_service.web.drafts import Draft, Source, dataset_slots
from runband_service.web.job_fields import lf
from runband_service.web.pages import MAX_FIELDS, page, page_router, redirect
from runband_service.web.rendering import link
from runband_service.web.signin import SignedInSubmitter

router = page_router()

MAX_QUICK_ITEMS = 5000
"""Running a job again reads its items. Past this many, a page says so first."""


@router.get("/new")
async def new_job_page(
    request: Request,
    principal: SignedInSubmitter,
    state: State,
    draft: str = "",
    view: str = "form",
    plan: bool = False,
    job_id: Annotated[str, Query(alias="from")] = "",
    dataset: str = "",
    full: bool = False,
) -> Response:
    service = principal.jobs
    if job_id:
        job = await run_in_threadpool(service.job, job_id)
        if job.items > MAX_QUICK_ITEMS and not full:
            onward = link("/new", **{"from": job.id}, dataset=dataset, full=1)
            return page(request, "opening", job=job, onward=onward)
        return await state.run_bulk(_run_again, service, job_id, dataset)

    def show(checkpoint: Callable[[], None] | None = None) -> Response:
        found = Draft.load(service, draft) if draft else Draft()
        return draft_page(request, service, found, draft, view, checkpoint)

    if not plan:
        return await run_in_threadpool(show)
    await request.body()
    return await state.run_plan(request, show)


@router.post("/new")
async def new_job(request: Request, principal: SignedInSubmitter, state: State) -> Response:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise HTTPException(415, "This form is sent as multipart/form-data.")
    body = bounded(request, limits.DATASET_BYTES + 2 * MAX_YAML_BYTES, "for a dataset. Split it.")
    parser = MultiPartParser(
        request.headers, body, max_files=1, max_fields=MAX_FIELDS, max_part_size=MAX_YAML_BYTES
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise HTTPException(400, f"The form cannot be read. {error.message}") from None
    try:
        return await state.run_bulk(partial(_handle_form, request, principal.jobs, form))
    finally:
        await form.close()


@router.post("/demo")
def run_demo(principal: SignedInSubmitter) -> Response:
    """Starts each of the demo's jobs, unless it is under way or has succeeded already."""
    for path in demo.JOBS:
        job = load_document(path)
        rows = path.with_name(job["dataset"].pop("path"))
        job["dataset"]["id"] = principal.jobs.uploads.add(rows, rows.name, inspect=True).id
        for attempt in count():
            key = f"demo-{digest([job, attempt]).hex()}"
            view = principal.jobs.submit(parse_job(job), idempotency=(key, job))
            if view.status not in (Status.CANCELLED, Status.FAILED):
                break
    return redirect("/")


def _run_again(service: JobService, job_id: str, dataset: str) -> Response:
    job, problems = editable_document(service, job_id)
    if dataset:
        job["dataset"], problems = TargetMender(service, job_id).section(dataset), []
    problems += [
        f"{key} is {section['path']}, a file on the machine that ran the job. Upload it."
        for key, section in dataset_slots(job).items()
        if section.get("path") and key != "dataset"
    ]
    draft = Draft().revised(service, to_yaml(job), {}, "")
    draft.problems = problems
    return redirect(link("/new", draft=draft.save(service)))


def _handle_form(request: Request, service: JobService, form: FormData) -> Response:
    sent = {name: [lf(v) for v in form.getlist(name) if isinstance(v, str)] for name in form}
    one = {name: values[0] for name, values in sent.items() if values}
    action, view, earlier = one.get("action", ""), one.get("view", "yaml"), None
    with suppress(NotFoundError):  # the form holds the whole job
        earlier = Draft.load(service, one.get("draft", ""))
    source = _upload(service, form.get("file")) or _picked(service, one.get("earlier", ""))
    text = one["job"] if one.get("job", "").strip() else editor.STARTER
    draft = (earlier or Draft()).revised(service, text, sent, action, source)
    if action == "preview":  # the script shows parts of this page while someone types
        return draft_page(request, service, draft, "", view)
    if action == "upload" and not source:
        draft.problems.append("Choose a file or an earlier dataset first.")
    is_as_planned = not (source or draft.problems) and (not earlier or earlier.text == draft.text)
    if action == "start" and is_as_planned:
        try:
            job, key = draft.job(), digest([one.get("nonce"), draft.text]).hex()
            return redirect(f"/jobs/{service.submit(parse_job(job), idempotency=(key, job)).id}")
        except InputError as error:
            draft.refusal = str(error), error.field
    elif action == "start":
        draft.problems.append("The job has changed since its plan, so it has not been started.")
    view = action if action in ("form", "yaml") else view
    plans = action in ("plan", "start")
    path = link("/new", draft=draft.save(service), view=view, plan=1 if plans else None)
    return redirect(path + ("#problems" if draft.problems else _fragment(draft, action)))


def _fragment(draft: Draft, action: str) -> str:
    """The part of the page that a button changed."""
    if action in ("plan", "start"):
        return "#plan"
    if action.startswith("add-"):
        key = f"{action.removeprefix('add-')}s"
        with suppress(InputError):
            return f"#{key}-{len(draft.job().get(key) or ()) - 1}"
    return f"#{action.split('-')[1]}" if action.startswith(("remove-v", "remove-c")) else ""


def _upload(service: JobService, file: UploadFile | str | None) -> Source | None:
    if not (isinstance(file, UploadFile) and file.filename):
        return None
    with TemporaryDirectory(prefix="runband-") as folder:
        path, filename = Path(folder, "upload"), file.filename[:255]
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        view = service.uploads.add_unchecked(path, filename)  # the preview shows any fault
    return Source("id", view.id, view.filename)


def _picked(service: JobService, choice: str) -> Source | None:
    key, _, value = choice.partition(":")
    if key not in ("id", "name"):
        return None
    title = value
    if key == "id":
        with suppress(NotFoundError):  # the preview says that it is gone
            title = service.uploads.find(value).view.filename
    return Source(key, value, title)
