"""The trials of a job under review: their ids, their replies and their places in the sample."""

from typing import NamedTuple

from runband.errors import ConflictError, InputError
from runband.intake.validation import at_key, error_prefix
from runband.items import Item
from runband.jobs.refusals import refuse_if_purged
from runband.jobs.review_form import Answer, ReviewForm
from runband.jobs.review_order import is_shown_first, sample, trial_id, trial_of
from runband.models.review import GivenLabel, ReviewTrial
from runband.models.status import ACTIVE, Status
from runband.report.study import Label
from runband.spec.metrics import ACCURACY
from runband.spec.outline import Outline
from runband.store import items, jobs, review
from runband.store.database import Connection
from runband.store.jobs import JobRow
from runband.store.journal import TrialKey
from runband.store.review import Replied


class ReviewStep(NamedTuple):
    """One trial of a review, for a reviewer who can go back."""

    form: ReviewForm
    trial: ReviewTrial
    pictures: list[str]
    number: int
    """Its place in the sample, from 1."""
    is_answered: bool
    is_skipped: bool
    answer: Answer | None
    previous: str | None
    following: str | None
    """Only past an answered trial, so that nobody picks which ones to label."""


class JobUnderReview:
    """A job and one of its metrics, in a snapshot."""

    def __init__(
        self, connection: Connection, project: str, job_id: str, check: str | None
    ) -> None:
        self._connection = connection
        self.row = jobs.find(connection, project, job_id)
        jobs.refuse_suite(connection, self.row)
        refuse_unless_at_rest(connection, self.row)
        definition = jobs.definition(connection, self.row.key)
        self.outline, self.target_column = definition.outline, definition.target_column
        with error_prefix(f"Job {self.row.id}"):
            self.form = ReviewForm(definition, check)

    def item(self, key: TrialKey) -> Item:
        return items.load_at(self._connection, self.row.key, [key[0]], self.target_column)[key[0]]

    def replies(self, key: TrialKey) -> list[Replied]:
        """The trial's reply; for a pairwise check, with its baseline's, in the order shown."""
        keys = [key]
        if self.form.pairwise:
            other = key[0], baselines_of(self.outline)[key[1]], key[2]
            keys = [key, other] if is_shown_first(self.row.id, key) else [other, key]
        is_graded = self.form.metric == ACCURACY and self.outline.scoring.answer is not None
        found = review.replies(self._connection, self.row.key, keys, is_graded=is_graded)
        return [found.get(each, Replied("", {}, None)) for each in keys]

    def id_of(self, key: TrialKey, replies: list[Replied]) -> str:
        return trial_id(self.row.id, self.form.metric, key, [list(each) for each in replies])

    def step(self, shown_id: str) -> ReviewStep:
        key, form = self.key_of(shown_id, "trial"), self.form
        drawn = sample(self._connection, self.row, self.outline, form.metric)
        number, before = 1, None
        while (found := next(drawn)).key != key:
            number, before = number + 1, found
        after = next(drawn, None) if found.is_answered else None
        previous, following = (
            self.id_of(each.key, self.replies(each.key)) if each else None
            for each in (before, after)
        )
        item, score, is_first = self.item(key), found.score, is_shown_first(self.row.id, key)
        return ReviewStep(
            form=form,
            trial=form.shown(shown_id, item, self.replies(key)),
            pictures=item.problem.images,
            number=number,
            is_answered=found.is_answered,
            is_skipped=found.is_answered and score is None,
            answer=None if score is None else form.answer_behind(score, is_first=is_first),
            previous=previous,
            following=following,
        )

    def label(self, given: GivenLabel, field: str) -> Label:
        key = self.key_of(given.id, f"{field}.id")
        with at_key(field):
            score = self.form.score(given, is_first=is_shown_first(self.row.id, key))
        return Label(self.form.metric, *key, score)

    def key_of(self, shown_id: str, field: str) -> TrialKey:
        """The trial that was shown with that id, if its replies are still the same."""
        row, metric = self.row, self.form.metric
        key = trial_of(row.id, metric, shown_id)
        is_in_job = key and key[0] < row.item_count and key[1] < len(self.outline.variants)
        if key is None or not is_in_job:
            problem = f"it is no id from the review of '{metric}' in job {row.id}."
            raise InputError(f"{field}: {problem}", field)
        where = self._connection, row.key, self.outline.scoring, metric, [key[0]]
        is_scored = key in review.scored(*where, is_finished=row.status == Status.SUCCEEDED)
        if not is_scored or self.id_of(key, self.replies(key)) != shown_id:
            problem = "that trial's reply has changed since it was shown. Review it again."
            raise ConflictError(f"{field}: {problem}", field)
        return key


def baselines_of(outline: Outline) -> dict[int, int]:
    variants, names = enumerate(outline.variants), outline.names
    return {index: names.index(each.baseline) for index, each in variants if each.baseline}


def refuse_unless_at_rest(connection: Connection, job: JobRow) -> None:
    refuse_if_purged(job, "labelled")
    if job.status in ACTIVE:  # the trials so far are no random sample of its trials
        raise ConflictError(
            f"Job {job.id} cannot be labelled before it has ended. Let it finish, or cancel it."
        )
    if (suite := job.suite and jobs.get(connection, job.suite)) and suite.status in ACTIVE:
        raise ConflictError(
            f"Job {job.id} cannot be labelled before its suite, {suite.id}, has ended. Let that "
            "finish, or cancel it."
        )
