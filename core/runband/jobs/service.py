"""The one way to submit, resume, rescore, cancel and delete a job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from runband.backends.catalog import Catalog
from runband.backends.config import Config
from runband.documents.loading import validate
from runband.engine import suite_budget
from runband.engine.local import wind_down_batches
from runband.engine.status import change_status, follow_tasks
from runband.errors import ConflictError, InputError
from runband.intake.pools import DatasetOpener
from runband.intake.rescore_request import Rescore, judges_only
from runband.intake.rescoring import Rescoring
from runband.intake.storing import Intake
from runband.intake.suite_storing import store_suite
from runband.intake.validation import cap_warnings, check_runnable, error_prefix, unpriced
from runband.jobs import refusals, resuming
from runband.jobs.dataset_store import DatasetStore
from runband.jobs.exports import ExportLog
from runband.jobs.review import Reviews, forget_labels_before_resume
from runband.jobs.trial_reader import TrialReader
from runband.logs import log
from runband.models.export import ChainPage
from runband.models.plan import Plan, SampleRun
from runband.models.status import ACTIVE, Status
from runband.models.views import JobView
from runband.spec.budget import Budget
from runband.spec.definition import Definition
from runband.spec.job import Experiment, Job
from runband.spec.suite import Suite, validate_job
from runband.store import batch_jobs, batches, budgets, job_views, jobs, owners, suites
from runband.store.database import Connection, Database, IntegrityError
from runband.store.jobs import JobRow, Origin
from runband.store.owners import Owner
from runband.text import digest

SOURCE = "job"
"""A job's name in messages, unless it came from a file."""


class JobService(TrialReader):
    """One project's jobs, for one user. It stores work, and never runs it.

    A command passes its `owner`: it may name files, and without a fleet it runs its own jobs. A
    service passes none, and its jobs are *served*: left to the executor, which `wake` alerts.
    `config` is called only when it is needed, so that a faulty file keeps no one from reading.
    """

    def __init__(
        self,
        database: Database,
        project: str,
        config: Callable[[], Config],
        *,
        fleet: bool,
        owner: Owner | None = None,
        made_by: str | None = None,
        wake: Callable[[int], None] = lambda key: None,
    ) -> None:
        super().__init__(database, project, fleet=fleet)
        self.config, self.made_by = config, made_by
        self.uploads = DatasetStore(database, project)
        self.exports = ExportLog(database, project)
        self.reviews = Reviews(database, project)
        self._owner, self._wake = owner, wake

    def plan(
        self,
        job: Job | Suite,
        source: str = SOURCE,
        warnings: Sequence[str] = (),
        checkpoint: Callable[[], None] = lambda: None,
        sample_job: str | None = None,
    ) -> Plan:
        """Estimate what a job would take. It needs no key, and stores nothing.

        `checkpoint` is called again and again, and may raise to give the plan up. Its likely
        figures come from the job `sample_job` if one is named, and else from earlier jobs.
        """
        from runband.intake.earlier_jobs import EarlierJobs
        from runband.intake.plan import plan
        from runband.intake.suite_plan import SuitePlanner

        self.check(job, source, served=self._owner is None, here=False)
        earlier = partial(EarlierJobs, self.database, self.project, checkpoint, sample_job)
        if isinstance(job, Suite):
            planner = SuitePlanner(job, checkpoint)
            for name in job.tasks:
                with self.task_intake(job, source, (), name) as intake:
                    planner.add(name, intake, earlier(name))
            planned = planner.plan(warnings)
        else:
            with self.intake(job, source, warnings) as intake:
                planned = plan(intake, checkpoint, earlier())
        planned.sample = SampleRun.of(self.report(sample_job)) if sample_job else None
        return planned

    def submit(
        self,
        job: Job | Suite,
        source: str = SOURCE,
        warnings: Sequence[str] = (),
        *,
        idempotency: tuple[str, Any] | None = None,
        on_publish: Callable[[Connection, int], None] | None = None,
    ) -> JobView:
        """Check a job, and store it as queued.

        `idempotency` is a client's key and its request: sent again, they give the first job.
        """
        origin = self._origin()._replace(on_publish=on_publish)
        if idempotency:
            # The order of the variants and of the tasks is the only one that matters.
            tasks = job.tasks if isinstance(job, Suite) else ()
            request = digest([idempotency[1], [*job.variants, *tasks]]).hex()
            origin = origin._replace(idempotency_key=idempotency[0], request_digest=request)
        return self._queue_once(origin, partial(self._store, origin, job, source, warnings))

    def resume(self, job_id: str, budget: Budget | Mapping[str, float] | None = None) -> JobView:
        """Queue what a stopped job has left to do, its `error` trials included."""
        job = self._find_whole(job_id, "resumed")
        ceilings = validate(Budget, budget, "budget") if budget else None
        owner = None if self._owner is None or (self.fleet and job.served) else self._owner.id
        refusals.refuse_if_served_and_active(job)
        refusals.refuse_if_purged(job, "resumed")
        definitions, here = self._definitions(job), owner is not None or not self.fleet
        for part, definition in definitions.items():
            with error_prefix(source := _source_of(job, part)):
                called = _as_called(definition)
                _require_prices(definition, ceilings)
            self.check(called, source, served=owner is None, here=here)
        outlines = {part.key: definition.outline for part, definition in definitions.items()}
        with self.database.writing() as connection:
            job = jobs.require(jobs.lock(connection, job.key))
            for each in suites.family(connection, job):
                resuming.take_over(connection, each, owner)
            if ceilings:
                budgets.set_ceilings(connection, job.key, ceilings.ceilings)
            for part in suites.parts(connection, job):
                forget_labels_before_resume(connection, part.key, outlines[part.key])
                resuming.requeue(connection, part, outlines[part.key].trials_per_item)
            if job.is_suite:
                resuming.requeue_suite(connection, job)
        return self._queued(job.key)

    def set_budget(self, job_id: str, budget: Budget | Mapping[str, float]) -> JobView:
        """Change some of a job's ceilings, whatever its status."""
        job = self._find_whole(job_id, "given a budget")
        ceilings = validate(Budget, budget, "budget")
        for part, definition in self._definitions(job).items():
            with error_prefix(_source_of(job, part)):
                _require_prices(definition, ceilings)
        with self.database.writing() as connection:
            job = jobs.require(jobs.lock(connection, job.key))
            resuming.update_budget_reason(connection, job, ceilings)
            budgets.set_ceilings(connection, job.key, ceilings.ceilings)
            if job.is_suite and job.status in ACTIVE:  # else `resume` divides it
                suite_budget.divide(connection, job.key)
                follow_tasks(connection, job.key)
        return self.job(job.id)

    def rescore(
        self,
        job_id: str,
        changes: Rescore,
        warnings: Sequence[str] = (),
        *,
        idempotency_key: str | None = None,
    ) -> JobView:
        """Queue a new job that scores this one's replies in another way. It calls only judges."""
        job, origin = self.find_with_trials(job_id), self._origin()
        if idempotency_key:
            request = digest([job.id, changes.document()]).hex()
            origin = origin._replace(idempotency_key=idempotency_key, request_digest=request)
        store = partial(self._store_rescored, origin, job, changes, warnings)
        return self._queue_once(origin, store)

    def cancel(self, job_id: str) -> JobView:
        with self.database.writing() as connection:
            job = jobs.find(connection, self.project, job_id)
            refusals.refuse_if_task(connection, job, "cancelled")
            moved = change_status(connection, job.key, Status.CANCELLED)
        had_batches = self.stop_batches(job)
        view = self.job(job.id)
        if not (moved or had_batches) and view.status != Status.CANCELLED:
            raise ConflictError(f"Job {job.id} has already {view.status}.")
        return view

    def stop_batches(self, job: JobRow) -> bool:
        """See that an ended job's batches are cancelled, and say whether it has any.

        If no process is left to do that, a service takes the job over, and a command does it now.
        """
        with self.database.writing() as connection:
            family = [each.key for each in suites.family(connection, job)]
            if not (batched := [key for key in family if batches.of_job(connection, key)]):
                return False
            if job.served or owners.is_alive(connection, job.owner):
                return True
            for key in family if self._owner is None else ():
                jobs.change(connection, key, served=True, owner=None)
            for key in batched:
                batch_jobs.take_back(connection, key)
        if self._owner is not None:
            wind_down_batches(self.database, self.config(), batched)
        return True

    def delete(self, job_id: str) -> JobView:
        with self.database.writing() as connection:
            job = jobs.find(connection, self.project, job_id)
            refusals.refuse_if_task(connection, job, "deleted")
            job = self.with_live_status(connection, jobs.require(jobs.lock(connection, job.key)))
            if job.status in ACTIVE:
                raise ConflictError(f"Job {job.id} is {job.status}. Cancel it first.")
            refusals.refuse_if_pinned(connection, job, "deleted")
            refusals.refuse_if_batches_open(connection, job)
            (view,) = job_views.views(connection, [job])
            jobs.remove(connection, job.key)
        return view

    def chains(
        self, job_id: str, variant: str | None = None, cursor: str | None = None
    ) -> ChainPage:
        """A page of the job's items, each with its right and wrong chains."""
        from runband.jobs.chains import chain_page

        job = self.find_with_trials(job_id)
        refusals.refuse_if_purged(job, "exported")
        return chain_page(self.database, job, variant, cursor)

    def record_export(self, job_id: str, questions: list[str]) -> JobView:
        job = self.job(self.find_with_trials(job_id).id)
        self.exports.record(job.id, questions)
        return job

    def check(self, job: Experiment | Suite, source: str, *, served: bool, here: bool) -> None:
        if isinstance(job, Suite):
            for name, task in job.jobs.items():
                with job.blaming(name, source):
                    self.check(task, source, served=served, here=here)
            return
        with error_prefix(source):
            check_runnable(job, Catalog(self.config()), served=served, here=here)

    def opener(self) -> AbstractContextManager[DatasetOpener]:
        """A function that opens a job's datasets. Only a command's may be paths."""
        return self.uploads.opener(paths=self._owner is not None)

    @contextmanager
    def task_intake(
        self, suite: Suite, source: str, warnings: Sequence[str], name: str
    ) -> Iterator[Intake]:
        with suite.blaming(name, source), self.intake(suite.jobs[name], source, warnings) as intake:
            yield intake

    @contextmanager
    def intake(self, job: Job, source: str, warnings: Sequence[str] = ()) -> Iterator[Intake]:
        """The job with its datasets open. An error that names no key is about its rows."""
        catalog = Catalog(self.config())
        warnings = [*warnings, *cap_warnings(job, self.config(), self.project)]
        try:
            job = self.uploads.with_versions(job)
            with self.opener() as open_dataset:
                yield Intake(job, source, catalog, open_dataset, self.exports.overlap, warnings)
        except InputError as error:
            rows = "dataset" if job.dataset.items is None else "dataset.items"
            error.field = error.field or rows
            raise

    def _find_whole(self, job_id: str, purpose: str) -> JobRow:
        job = self.find(job_id)
        with self.database.reading() as connection:
            refusals.refuse_if_task(connection, job, purpose)
        return job

    def _definitions(self, job: JobRow) -> dict[JobRow, Definition]:
        with self.database.reading() as connection:
            return {p: jobs.definition(connection, p.key) for p in suites.parts(connection, job)}

    def _origin(self) -> Origin:
        owner = None if self._owner is None or self.fleet else self._owner.id
        return Origin(self.project, owner, self.made_by)

    def _store(self, origin: Origin, job: Job | Suite, source: str, warnings: Sequence[str]) -> int:
        self.check(job, source, served=origin.owner is None, here=not self.fleet)
        if isinstance(job, Suite):
            job = self.uploads.with_versions(job)  # once, so that all tasks get the same
            open_task = partial(self.task_intake, job, source, warnings)
            return store_suite(self.database, origin, job, open_task)
        with self.intake(job, source, warnings) as intake:
            return intake.store(self.database, origin)

    def _store_rescored(
        self, origin: Origin, job: JobRow, changes: Rescore, warnings: Sequence[str]
    ) -> int:
        refusals.refuse_if_purged(job, "rescored")
        rescoring = Rescoring(self.database, job, changes)
        judges = judges_only(rescoring.experiment)
        self.check(judges, f"Job {job.id}", served=origin.owner is None, here=not self.fleet)
        warnings = [*warnings, *cap_warnings(judges, self.config(), self.project)]
        with self.opener() as open_dataset:
            return rescoring.store(origin, Catalog(self.config()), open_dataset, warnings)

    def _queue_once(self, origin: Origin, store: Callable[[], int]) -> JobView:
        """The job that has the origin's idempotency key, or else the one that `store` makes."""
        if earlier := self._submitted_before(origin):
            return earlier
        try:
            key = store()
        except IntegrityError:
            if earlier := self._submitted_before(origin):  # it won a race
                return earlier
            raise
        return self._queued(key)

    def _queued(self, key: int) -> JobView:
        with self.database.reading() as connection:
            job = jobs.require(jobs.get(connection, key))
            (view,) = job_views.views(connection, [self.with_live_status(connection, job)])
            parts = suites.parts(connection, job)
        for part in parts:
            self._wake(part.key)
        log.info("job queued", extra={"job": job.id, "key": self.made_by})
        return view

    def _submitted_before(self, origin: Origin) -> JobView | None:
        if origin.idempotency_key is None:
            return None
        with self.database.reading() as connection:
            job = jobs.by_idempotency_key(connection, self.project, origin.idempotency_key)
        if job and job.request_digest != origin.request_digest:
            problem = f"That Idempotency-Key made job {job.id}, from another body. Use a new one."
            raise InputError(problem, "Idempotency-Key")
        return self.job(job.id) if job else None


def _source_of(job: JobRow, part: JobRow) -> str:
    return f"Job {job.id}, task '{part.task}'" if job.is_suite else f"Job {job.id}"


def _as_called(definition: Definition) -> Experiment:
    """The job with the models that it calls."""
    experiment = definition.load_experiment()
    return judges_only(experiment) if definition.rescored_from else experiment


def _require_prices(definition: Definition, budget: Budget | None) -> None:
    for model in _as_called(definition).models() if budget and budget.usd else ():
        if model not in definition.prices:
            raise unpriced(model)


def parse_job(document: Any) -> Job | Suite:
    """A job that a client sent. It may name no file."""
    job = validate_job(document, SOURCE)
    if isinstance(job, Job):
        _refuse_schema_files(job)
        return job
    for name, task in job.jobs.items():
        with job.blaming(name, SOURCE):
            _refuse_schema_files(task)
    return job


def _refuse_schema_files(job: Job) -> None:
    for name, asker in job.askers():
        if (asker.output_schema or {}).keys() == {"file"}:
            path = ("output_schema",) if job.output_schema else ("variants", name, "output_schema")
            raise InputError.at(SOURCE, path, "a server opens no file. Give the schema itself.")
