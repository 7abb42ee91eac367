"""Draws a job's trials for people to label, stores their labels, and has the report follow."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from runband.documents.loading import validate
from runband.engine.reporting import report_of, summary_of
from runband.errors import ConflictError, InputError
from runband.jobs.review_order import unlabelled
from runband.jobs.review_trials import (
    JobUnderReview,
    ReviewStep,
    baselines_of,
    refuse_unless_at_rest,
)
from runband.limits import BYTES_PER_PAGE
from runband.models.review import MAX_LABELS, REVIEW_SIZE, Labelled, Labels, Review
from runband.models.status import Status
from runband.spec.outline import Outline
from runband.store import jobs, labels, suites, summaries
from runband.store.database import Connection, Database
from runband.store.jobs import JobRow


class ReviewProgress(NamedTuple):
    labelled: int
    skipped: int
    refusal: str | None
    """Why the job takes no labels now."""


class Reviews:
    """The reviews of one project's jobs. `Client` documents its methods."""

    def __init__(self, database: Database, project: str) -> None:
        self._database, self._project = database, project

    def review(self, job_id: str, check: str | None = None, limit: int | None = None) -> Review:
        if limit is not None and not 1 <= limit <= MAX_LABELS:
            raise InputError(f"limit must be from 1 to {MAX_LABELS:,}.", "limit")
        with self._database.snapshot() as connection:
            job = JobUnderReview(connection, self._project, job_id, check)
            shown, size, form = [], 0, job.form
            keys = unlabelled(connection, job.row, job.outline, form.metric)
            for key in islice(keys, limit or REVIEW_SIZE):
                replies = job.replies(key)
                shown.append(form.shown(job.id_of(key, replies), job.item(key), replies))
                if (size := size + len(shown[-1].model_dump_json())) > BYTES_PER_PAGE:
                    break
            return Review(
                job_id=job.row.id,
                check=form.metric,
                question=form.question,
                pairwise=form.pairwise,
                scale=form.scale,
                labelled=labels.count(connection, job.row.key, form.metric),
                data=shown,
            )

    def judges(self, job_id: str) -> dict[JobRow, list[str]]:
        """The metrics that a model scores, in the job or in each task that has any."""
        with self._database.snapshot() as connection:
            parts = suites.parts(connection, jobs.find(connection, self._project, job_id))
            outlines = {part: jobs.definition(connection, part.key).outline for part in parts}
        return {part: each.scoring.judged for part, each in outlines.items() if each.scoring.judged}

    def tally(self, job_id: str, check: str) -> ReviewProgress:
        with self._database.snapshot() as connection:
            job, refusal = jobs.find(connection, self._project, job_id), None
            try:
                refuse_unless_at_rest(connection, job)
            except ConflictError as error:
                refusal = str(error)
            where = connection, job.key, check
            return ReviewProgress(labels.count(*where), labels.count_skipped(*where), refusal)

    def step(self, job_id: str, check: str | None, shown_id: str) -> ReviewStep:
        """The trial that has that id, with any answer that it has been given."""
        with self._database.snapshot() as connection:
            return JobUnderReview(connection, self._project, job_id, check).step(shown_id)

    def label(
        self, job_id: str, labels: Sequence[Mapping[str, Any]], check: str | None = None
    ) -> Labelled:
        return self.store(job_id, validate(Labels, {"check": check, "labels": labels}, "label"))

    def store(self, job_id: str, given: Labels) -> Labelled:
        stored = self.store_without_report(job_id, given)
        self.refresh_report(stored.job_id)
        return stored

    def store_without_report(self, job_id: str, given: Labels) -> Labelled:
        """Quick for any job. Until `refresh_report`, each reading computes the report."""
        with self._database.snapshot() as connection:
            job = JobUnderReview(connection, self._project, job_id, given.check)
            found = [job.label(each, f"labels[{n}]") for n, each in enumerate(given.labels)]
        row, metric = job.row, job.form.metric
        with self._database.writing() as connection:
            now = jobs.require(jobs.lock(connection, row.key))
            refuse_unless_at_rest(connection, now)
            if not _is_same_run(now, row):
                raise ConflictError(f"Job {row.id} changed just now. Send the labels again.")
            labels.put(connection, row.key, found)
            # Until the new one is stored, reading computes it, so a crash leaves none stale.
            for key in _reported_in(row):
                jobs.put_report(connection, key, None)
            count = labels.count(connection, row.key, metric)
        return Labelled(job_id=row.id, check=metric, labelled=count)

    def refresh_report(self, job_id: str) -> None:
        """Store the reports that new labels have removed."""
        with self._database.reading() as connection:
            job = jobs.find(connection, self._project, job_id)
        for key in _reported_in(job):
            _rebuild_report(self._database, key)


def forget_labels_before_resume(connection: Connection, job: int, outline: Outline) -> None:
    """Delete a locked job's labels of replies that a resume may replace."""
    pairwise = [name for name, check in outline.scoring.checks.items() if check.pairwise]
    labels.forget_if_reply_may_change(connection, job, baselines_of(outline), pairwise)


def _reported_in(job: JobRow) -> list[int]:
    return [job.key, job.suite] if job.suite else [job.key]


def _is_same_run(one: JobRow, other: JobRow) -> bool:
    return (one.status, one.finished_at) == (other.status, other.finished_at)


def _rebuild_report(database: Database, key: int) -> None:
    """Store a succeeded job's report and summary, unless a later label or resume will."""
    with database.snapshot() as connection:
        job = jobs.get(connection, key)
        if job is None or job.status != Status.SUCCEEDED or jobs.stored_report(connection, key):
            return
        parts = [part.key for part in suites.parts(connection, job)]
        seen = [labels.checksum(connection, part) for part in parts]
        report = report_of(connection, job)
        summary = summary_of(connection, job, report)
    document = report.model_dump_json()  # not while the job is locked
    with database.writing() as connection:
        now = jobs.lock(connection, key)
        has_same_labels = [labels.checksum(connection, part) for part in parts] == seen
        if now and _is_same_run(now, job) and has_same_labels:
            jobs.put_report(connection, key, document)
            summaries.put(connection, key, summary)
