"""Shows a draft as a form or as YAML, with its previews, and with its plan or its fault."""

import re
import secrets
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fastapi import Request, Response

from runband.errors import InputError
from runband.intake.placeholders import column_variable
from runband.jobs.model_choices import model_choices
from runband.jobs.prompt_preview import preview_prompts
from runband.jobs.service import SOURCE, JobService, parse_job
from runband.report.formatting import count
from runband.report.plan_layout import plan_layout
from runband.spec.suite import parts_of
from runband_service.web import editor, job_form_wording
from runband_service.web.drafts import GUESS, Draft, dataset_slots, own_dataset
from runband_service.web.job_fields import Document
from runband_service.web.job_form import OTHER_MODEL, JobForm
from runband_service.web.pages import page
from runband_service.web.rendering import stamp

EARLIER_UPLOADS = 50

_DATASET_LABELS = {
    key: label for key, label, *_ in job_form_wording.JOB_FIELDS if "dataset." in key
}


class DraftError(NamedTuple):
    message: str
    field: str
    line: int | None


def draft_page(
    request: Request,
    service: JobService,
    draft: Draft,
    draft_id: str,
    view: str,
    checkpoint: Callable[[], None] | None = None,
) -> Response:
    """With a `checkpoint` for it to call, the job is planned too."""
    job: Document = {}
    shown: dict[str, Any] = dict.fromkeys(("form", "plan", "fault", "preview"))
    choices = model_choices(service)
    try:
        job = draft.job()
        shown["preview"] = draft.preview
        if view == "form":
            shown |= _form(JobForm(job), draft)
        if draft.refusal:
            raise InputError(*draft.refusal)
        if checkpoint:
            shown |= _plan(service, draft, job, checkpoint)
    except InputError as error:
        message = str(error).removeprefix(f"{SOURCE}: ")
        shown["fault"] = DraftError(message, error.field, editor.line_of(error, draft.text))
    models = shown.pop("models", None) or list(dict.fromkeys(_named_models(job)))
    worded: Callable[[str], str] = _with_labels if shown["form"] else str
    return page(
        request,
        "new",
        **shown,
        draft=draft,
        draft_id=draft_id,
        nonce=secrets.token_hex(16),
        is_suite="tasks" in job,
        slots=list(dict.fromkeys([*["dataset"] * ("tasks" not in job), *dataset_slots(job)])),
        earlier=_earlier_datasets(service),
        choices=choices,
        models=models,
        simulated=list(filter(choices.is_simulated, models)),
        worded=worded,
        plan_warnings=list(map(worded, shown["plan"].warnings)) if shown["plan"] else [],
        labels=job_form_wording,
        column_variable=column_variable,
        GUESS=GUESS,
        OTHER_MODEL=OTHER_MODEL,
    )


def _form(form: JobForm, draft: Draft) -> dict[str, Any]:
    job, preview, guess = form.job, draft.preview, draft.guess(form.job)
    can_render = preview and preview.rows and job.get("variants")
    is_guessed = "tasks" not in job and (job.get("answer") or None) == guess
    usual = preview.usual_columns(own_dataset(job)) if preview and preview.rows else {}
    return {
        "form": form,
        "guess": guess,
        "answer": GUESS if is_guessed else form.answer_type,
        "usual_input": usual.get("input"),
        "usual_target": usual.get("target"),
        "prompts": preview_prompts(job, preview) if preview and can_render else {},
    }


def _plan(
    service: JobService, draft: Draft, job: Document, checkpoint: Callable[[], None]
) -> dict[str, Any]:
    if not (job.get("dataset") or "tasks" in job):
        raise InputError("Upload a file, or pick an earlier dataset.", "dataset")
    for key, section in dataset_slots(job).items():
        if section.get("path"):
            raise InputError(f"{key}: {section['path']} is on another machine. Upload it.", key)
    if not any(map(job.get, ("answer", "checks", "tasks"))):
        if draft.preview and draft.preview.error:  # which is why no answer type was guessed
            raise InputError(draft.preview.error, "dataset")
        problem = (
            "Nothing scores the replies. Pick a target column and an answer type, or add a check."
        )
        raise InputError(problem, "answer")
    parsed = parse_job(job)
    plan = service.plan(parsed, checkpoint=checkpoint)
    models = (model for part in parts_of(parsed).values() for model in part.models())
    return {"plan": plan, "layout": plan_layout(plan), "models": list(dict.fromkeys(models))}


def _named_models(value: Any, is_model: bool = False) -> Iterator[str]:
    """The models that a job names anywhere, even if it is not valid yet."""
    if isinstance(value, dict):
        for key, child in value.items():
            if key not in ("dataset", "params", "output_schema"):
                yield from _named_models(child, key.rpartition(".")[2] in ("model", "sweep"))
    elif isinstance(value, list):
        for child in value:
            yield from _named_models(child, is_model)
    elif is_model and isinstance(value, str):
        yield value


def _earlier_datasets(service: JobService) -> dict[str, dict[str, str]]:
    """The options of each group, by their values."""

    def size(rows: int | None) -> str:
        return "" if rows is None else f", {count(rows, 'row')}"

    named = service.uploads.named().data
    newest = {each.versions[-1].id for each in named}
    groups = {
        "Named datasets": {
            f"name:{each.name}": f"{each.name}, version {each.version}{size(each.rows)}"
            for each in named
        },
        "Latest uploads": {
            f"id:{view.id}": f"{view.filename}{size(view.rows)}, {stamp(at)}"
            for view, at in service.uploads.recent(EARLIER_UPLOADS)
            if view.id not in newest
        },
    }
    return {title: options for title, options in groups.items() if options}


def _with_labels(message: str) -> str:
    """Calls a dataset's keys what the form calls them."""
    return re.sub(
        r"dataset\.\w+",
        lambda key: f"“{_DATASET_LABELS[key[0]]}”" if key[0] in _DATASET_LABELS else key[0],
        message,
    )
