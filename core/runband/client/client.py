"""The REST API, as Python methods."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from runband.client.bundle import bundle_job, bundle_schedule, upload_dataset
from runband.client.function_models import name_functions, refuse_function
from runband.client.plan_sample import sample_job
from runband.client.polling import Watcher, poll_until_stopped
from runband.client.transport import Transport, lines
from runband.errors import InputError, RunbandError
from runband.logs import log
from runband.models.datasets import DatasetView, NamedDataset, PushedDataset
from runband.models.export import ChainPage
from runband.models.plan import Plan
from runband.models.report import JobComparison, Report
from runband.models.review import Labelled, Review
from runband.models.schedule import Finding, Run, ScheduleView
from runband.models.scopes import Scope
from runband.models.status import Status
from runband.models.summary import UsageRow
from runband.models.views import JobView, KeyView, NewKey, Page, TrialView
from runband.schema import JobSource, check_name
from runband.text import to_json
from runband.trials import Outcome

Model = TypeVar("Model", bound=BaseModel)

_JSON = {"Content-Type": "application/json"}


class Client:
    """Talks to a Runband service at `url`, with an API `key` if it needs one.

    A job is a path or a mapping, as for `runband.run`, and a job's id may be `last`. A method that
    returns a `Page` takes the `next` of one page as the `cursor` of the following one.

    Every method raises `InputError` for a request that the service refuses, `NotFoundError` and
    `ConflictError` where they apply, and `RunbandError` if the service cannot be reached.
    """

    def __init__(self, url: str, key: str | None = None) -> None:
        self._http = Transport(url, key)

    def run(self, job: JobSource, watch: Watcher | None = None) -> Report:
        """Submit a job, and wait for its report. See `wait` for `watch`."""
        return self.wait(self.submit(job).id, watch)

    def wait(self, job_id: str, watch: Watcher | None = None) -> Report:
        """Return the job's report once it has stopped, also across a restart of the service.

        `watch(job, winding_down)` is called at each poll. A job that pauses or fails also returns
        its report: see `report.job.status`.
        """
        fetch = partial(self._http.with_retries, self.job)
        job = poll_until_stopped(fetch(job_id), fetch, watch)
        return self._http.with_retries(self.report, job.id)

    def upload(self, path: str | PathLike[str], *, inspect: bool = True) -> DatasetView:
        """Upload a dataset file. With `inspect`, the service reads it for `rows` and `columns`."""
        from runband.datasets.source import require_file

        return self._upload(require_file(path), inspect=inspect)

    def dataset(self, dataset_id: str) -> DatasetView:
        """Describe an uploaded dataset."""
        return self._call(DatasetView, "GET", _at("datasets", dataset_id))

    def download(self, dataset_id: str) -> Iterator[bytes]:
        """Stream an uploaded dataset's bytes."""
        with self._http.open("GET", _at("datasets", dataset_id, "content")) as reply:
            yield from reply.stream()

    def delete_dataset(self, dataset_id: str) -> DatasetView:
        """Delete an upload that no schedule or name needs. Jobs that used it keep their items."""
        return self._call(DatasetView, "DELETE", _at("datasets", dataset_id))

    def push_dataset(self, name: str, path: str | PathLike[str]) -> PushedDataset:
        """Store a file as the name's next version, unless its newest has the same bytes."""
        from runband.datasets.source import require_file

        check_name(name, "dataset")
        return self._send_file(PushedDataset, require_file(path), {"name": name})

    def datasets(self, name: str | None = None) -> Page[NamedDataset]:
        """List the named datasets with their versions, on one page; or only the one of `name`."""
        return self._call(Page[NamedDataset], "GET", "/v1/datasets", {"name": name})

    def delete_named_dataset(self, name: str) -> NamedDataset:
        """Delete a name that no schedule reads. Its versions' files stay, as ordinary uploads."""
        return self._call(NamedDataset, "DELETE", "/v1/datasets", {"name": name})

    def submit(self, job: JobSource, *, idempotency_key: str | None = None) -> JobView:
        """Upload the job's files, queue it, and return at once.

        The same `idempotency_key` with the same job returns the first job. One is made up by
        default, so that a lost reply never makes a second job.
        """
        headers = {"Idempotency-Key": idempotency_key or secrets.token_hex(16)}
        return self._send_job(JobView, "/v1/jobs", job, headers)

    def plan(self, job: JobSource, sample: int | None = None, watch: Watcher | None = None) -> Plan:
        """Estimate a job's calls, tokens, cost and time. Uploads its files.

        It makes no call, unless `sample` is given: then it first runs the job on that many items,
        for the likely figures. See `wait` for `watch`.
        """
        planned = self._send_job(Plan, "/v1/plans", job, {})  # before any call, it checks the job
        if sample is None:
            return planned
        document, _ = self.document(job)
        ran = self.run(sample_job(document, sample), watch)
        return self._send_job(Plan, f"/v1/plans?sample_job={quote(ran.job.id)}", document, {})

    def jobs(
        self,
        *,
        name: str | None = None,
        status: Status | str | None = None,
        tag: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> Page[JobView]:
        """List jobs, newest first, or only those with a `name`, `status` or `tag`."""
        query = {"name": name, "status": status, "tag": tag, "cursor": cursor, "limit": limit}
        return self._call(Page[JobView], "GET", "/v1/jobs", query)

    def job(self, job_id: str) -> JobView:
        """Return a job's status and progress."""
        return self._call(JobView, "GET", _at("jobs", job_id))

    def definition(self, job_id: str) -> dict[str, Any]:
        """Return a job document that runs the job again, on the same items.

        Raises `ConflictError`, with the reason, if there can be none.
        """
        from pydantic import RootModel

        return self._call(RootModel[dict[str, Any]], "GET", _at("jobs", job_id, "definition")).root

    def report(self, job_id: str) -> Report:
        """Return a job's report, which is partial until the job has finished."""
        return self._call(Report, "GET", _at("jobs", job_id, "report"))

    def items(
        self,
        job_id: str,
        *,
        outcome: Outcome | str | None = None,
        variant: str | None = None,
        flipped: bool = False,
        cursor: str | None = None,
        limit: int | None = None,
        suspect: bool = False,
    ) -> Page[TrialView]:
        """List a job's trials with their replies, or only those of an `outcome` or a `variant`.

        With `flipped`, only the items that a variant gained or lost against its baseline. With
        `suspect`, only those that every variant and seed gets wrong with the same answer.
        A page of long replies has fewer than `limit`, so go by its `next`.
        """
        query = {"outcome": outcome, "variant": variant, "flipped": flipped, "suspect": suspect}
        paging = {"cursor": cursor, "limit": limit}
        return self._call(Page[TrialView], "GET", _at("jobs", job_id, "items"), query | paging)

    def trials(
        self,
        job_id: str,
        *,
        outcome: Outcome | str | None = None,
        variant: str | None = None,
        flipped: bool = False,
        suspect: bool = False,
    ) -> Iterator[TrialView]:
        """Stream every page of `items`."""
        query = {"outcome": outcome, "variant": variant, "flipped": flipped, "suspect": suspect}
        query["format"] = "jsonl"
        with self._http.open("GET", _at("jobs", job_id, "items"), query) as reply:
            yield from (self._read(TrialView, line) for line in lines(reply))

    def rows(
        self,
        job_id: str,
        *,
        outcome: Outcome | str | None = None,
        variant: str | None = None,
        flipped: bool = False,
        suspect: bool = False,
    ) -> Iterator[dict[str, Any]]:
        """Stream one flat row for each trial, as in `pandas.DataFrame(client.rows(job_id))`."""
        from pydantic import RootModel

        query = {"outcome": outcome, "variant": variant, "flipped": flipped, "suspect": suspect}
        query["format"] = "rows"
        with self._http.open("GET", _at("jobs", job_id, "items"), query) as reply:
            yield from (self._read(RootModel[dict[str, Any]], line).root for line in lines(reply))

    def events(self, job_id: str) -> Iterator[JobView]:
        """Stream the job whenever it changes, until it or the service stops."""
        with self._http.open("GET", _at("jobs", job_id, "events")) as reply:
            for line in lines(reply):
                if line.startswith(b"data:"):
                    yield self._read(JobView, line.removeprefix(b"data:"))

    def compare(self, old: str, new: str) -> JobComparison:
        """Compare two jobs, variant by variant, on the items that they share."""
        return self._call(JobComparison, "GET", "/v1/compare", {"old": old, "new": new})

    def chains(
        self, job_id: str, variant: str | None = None, cursor: str | None = None
    ) -> ChainPage:
        """List a job's items with their right and wrong chains of reasoning. Makes no call."""
        query = {"variant": variant, "cursor": cursor}
        return self._call(ChainPage, "GET", _at("jobs", job_id, "chains"), query)

    def record_export(self, job_id: str, questions: list[str]) -> JobView:
        """Note that these `question`s of `chains` are training data, so that later jobs warn."""
        return self._post(JobView, _at("jobs", job_id, "exports"), {"questions": questions})

    def cancel(self, job_id: str) -> JobView:
        """Stop a job. What it has done is kept, and it can be resumed."""
        return self._call(JobView, "POST", _at("jobs", job_id, "cancel"))

    def resume(self, job_id: str, budget: Mapping[str, float] | None = None) -> JobView:
        """Queue what a stopped job has left, its errors included, and return at once.

        `budget` sets new ceilings for the whole job, as in `{"usd": 10}`.
        """
        return self._post(JobView, _at("jobs", job_id, "resume"), {"budget": budget})

    def set_budget(self, job_id: str, budget: Mapping[str, float]) -> JobView:
        """Change a job's ceilings, as in `{"usd": 10}`, even while it runs. It resumes nothing."""
        body = to_json({"budget": budget})
        return self._call(JobView, "PATCH", _at("jobs", job_id), None, body, _JSON)

    def rescore(
        self,
        job_id: str,
        answer: str | Mapping[str, Any] | Literal[False] | None = None,
        *,
        checks: Mapping[str, Any] | None = None,
        metric: str | None = None,
        metrics: Sequence[str] | None = None,
        require: Mapping[str, Any] | None = None,
        dataset: str | PathLike[str] | Mapping[str, Any] | None = None,
        budget: Mapping[str, float] | None = None,
    ) -> JobView:
        """Queue a new job that scores this one's replies in another way. It calls only judges.

        The arguments are a job's keys, and what is not given is kept, apart from the `budget`.
        `answer=False` drops the answer. `dataset` has corrected targets or new columns: it is a
        file, or a mapping such as `{"name": "dates"}`.
        """
        from runband.intake.rescore_request import load_rescore

        scoring = {"answer": answer, "checks": checks, "metric": metric, "metrics": metrics}
        given = scoring | {"require": require, "dataset": dataset, "budget": budget}
        refuse = refuse_function("a service runs its jobs in another")
        body = load_rescore(name_functions(given, refuse), log.warning).document()
        if (path := body.get("dataset", {}).pop("path", None)) is not None:
            body["dataset"]["id"] = upload_dataset(Path(path), self._upload).id
        return self._post(JobView, _at("jobs", job_id, "rescore"), body)

    def review(self, job_id: str, check: str | None = None, limit: int | None = None) -> Review:
        """Draw the next trials for a person to label, without their variants and scores.

        `check` is a check's name or `accuracy`. By default it is the job's only judged one.
        """
        query = {"check": check, "limit": limit}
        return self._call(Review, "GET", _at("jobs", job_id, "review"), query)

    def label(
        self, job_id: str, labels: Sequence[Mapping[str, Any]], check: str | None = None
    ) -> Labelled:
        """Store labels for trials of `review`, all or none, and bring the report up to date.

        Each has the trial's `id`, and a `score`, a `grade` or, for a pairwise check, `better`.
        """
        body = {"check": check, "labels": [dict(each) for each in labels]}
        return self._post(Labelled, _at("jobs", job_id, "labels"), body)

    def delete(self, job_id: str) -> JobView:
        """Delete a job that is not active, with its items and replies."""
        return self._call(JobView, "DELETE", _at("jobs", job_id))

    def schedules(self) -> Page[ScheduleView]:
        """List the schedules by name, on one page and without their jobs."""
        return self._call(Page[ScheduleView], "GET", "/v1/schedules")

    def schedule(self, name: str) -> ScheduleView:
        """Return one schedule, with its health and its job."""
        return self._call(ScheduleView, "GET", _at("schedules", name))

    def put_schedule(self, name: str, schedule: Mapping[str, Any]) -> ScheduleView:
        """Make or replace a schedule, which keeps its history and its baseline.

        Its `job` is a path or a mapping, whose files are uploaded as they are now.
        """
        path, body = _at("schedules", name), to_json(bundle_schedule(schedule, self._upload))
        return self._call(ScheduleView, "PUT", path, None, body, _JSON)

    def run_schedule(self, name: str) -> JobView:
        """Queue a run of the schedule now, and return its job. The next tick stays as it is."""
        return self._call(JobView, "POST", _at("schedules", name, "run"))

    def pause_schedule(self, name: str) -> ScheduleView:
        """Stop the schedule's ticks. It keeps its baseline and its history."""
        return self._call(ScheduleView, "POST", _at("schedules", name, "pause"))

    def resume_schedule(self, name: str) -> ScheduleView:
        """Let a paused schedule run again, from its next tick on."""
        return self._call(ScheduleView, "POST", _at("schedules", name, "resume"))

    def pin_baseline(self, name: str, job_id: str) -> ScheduleView:
        """Make a succeeded job the baseline that the schedule's later runs are compared with."""
        return self._post(ScheduleView, _at("schedules", name, "baseline"), {"job_id": job_id})

    def history(
        self, name: str, *, cursor: str | None = None, limit: int | None = None
    ) -> Page[Run]:
        """List a schedule's runs, newest first."""
        paging = {"cursor": cursor, "limit": limit}
        return self._call(Page[Run], "GET", _at("schedules", name, "history"), paging)

    def regression(self, job_id: str, *, flipped: int | None = None) -> Finding:
        """Say how a scheduled job compared with its baseline, whether or not it regressed.

        `flipped` is the most flipped items to show for each variant.
        """
        return self._call(Finding, "GET", _at("jobs", job_id, "regression"), {"flipped": flipped})

    def against(self, name: str, job_id: str) -> JobComparison:
        """Compare any job with a schedule's baseline, and the items that have joined it."""
        return self._call(JobComparison, "GET", _at("schedules", name, "compare"), {"job": job_id})

    def delete_schedule(self, name: str) -> ScheduleView:
        """Delete a schedule. Its jobs stay, as ordinary ones."""
        return self._call(ScheduleView, "DELETE", _at("schedules", name))

    def usage(self, month: str | None = None) -> Page[UsageRow]:
        """List what was spent, by month, evaluation and model. `month` is as 2026-12, in UTC."""
        return self._call(Page[UsageRow], "GET", "/v1/usage", {"month": month})

    def create_key(
        self, name: str, scope: Scope | str = Scope.ADMIN, project: str | None = None
    ) -> NewKey:
        """Make an API key, by default in this key's project. Its secret is shown only here."""
        return self._post(NewKey, "/v1/keys", {"name": name, "scope": scope, "project": project})

    def keys(self) -> Page[KeyView]:
        """List the API keys, newest first and without their secrets."""
        return self._call(Page[KeyView], "GET", "/v1/keys")

    def revoke_key(self, key: str) -> KeyView:
        """Revoke a key for good, by its id, or by its name if only one live key has that."""
        return self._call(KeyView, "DELETE", _at("keys", key))

    def close(self) -> None:
        """Close the connections. A `with` block does this too."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def document(self, job: JobSource) -> tuple[dict[str, Any], str]:
        """Upload the job's files, and return it as a service takes it, with its name in errors."""
        return bundle_job(job, self._upload)

    def _upload(self, file: Path, *, inspect: bool = False) -> DatasetView:
        """Upload without inspecting by default, since only a job says how its file is read."""
        return self._send_file(DatasetView, file, {"inspect": inspect})

    def _send_file(self, kind: type[Model], file: Path, query: dict[str, Any]) -> Model:
        query = {"filename": file.name, **query}
        with file.open("rb") as body:
            headers = {"Content-Length": str(file.stat().st_size)}
            return self._call(kind, "POST", "/v1/datasets", query, body, headers)

    def _send_job(
        self, kind: type[Model], path: str, job: JobSource, headers: dict[str, str]
    ) -> Model:
        document, name = self.document(job)
        try:
            return self._http.with_retries(lambda: self._post(kind, path, document, headers))
        except InputError as error:
            if type(error) is not InputError or not str(error).startswith("job: "):
                raise
            raise InputError(name + str(error).removeprefix("job"), error.field) from None

    def _post(
        self, kind: type[Model], path: str, body: object, headers: dict[str, str] | None = None
    ) -> Model:
        return self._call(kind, "POST", path, None, to_json(body), _JSON | (headers or {}))

    def _call(self, kind: type[Model], method: str, path: str, *request: Any) -> Model:
        with self._http.open(method, path, *request) as reply:
            return self._read(kind, reply.read())

    def _read(self, kind: type[Model], data: bytes) -> Model:
        try:
            return kind.model_validate_json(data)
        except ValidationError:
            raise RunbandError(
                f"{self._http.url} sent a reply that this version cannot read. Check that it is a "
                "Runband service, or upgrade Runband."
            ) from None


def _at(collection: str, name: str, *rest: str) -> str:
    if not name.strip(".") or "/" in name:
        raise InputError(f"{name!r} is not an id.")
    return "/".join(["/v1", collection, quote(name, safe="", errors="replace"), *rest])
