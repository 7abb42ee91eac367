"""The report as clients get it. Shares run from 0 to 1, and what is not known is null."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from runband.models.base import ApiModel, Draws, Interval, Verdict
from runband.models.bills import Bill, UsageTotals
from runband.models.metrics import (
    ClassReport,
    Confusion,
    MetricComparison,
    MetricReport,
    Requirement,
    Seconds,
)
from runband.models.probes import ProbeReport


class JobSummary(ApiModel):
    """The job that a report is about."""

    id: str
    """The job's id."""
    name: str
    """The name that groups jobs into one history."""
    status: str
    """The job's status when the report was made."""
    reason: str | None
    """Why the job paused or failed."""
    reason_code: str | None = None
    """A stable word for that reason."""
    reason_field: str | None = None
    """The job's key to change in order to go on, as `budget.usd`."""
    items: int
    """The items in the job, finished or not."""
    items_finished: int
    """The items finished for every variant and run. Accuracy and verdicts rest on these."""
    seeds: list[int]
    """One seed for each run."""
    created_at: datetime
    """When the job was created."""
    finished_at: datetime | None
    """When the job ended."""


class Outcomes(ApiModel):
    """How many trials ended in each way."""

    correct: int
    """An answer was read, and matched."""
    wrong: int
    """An answer was read, and did not match."""
    no_answer: int
    """The reply holds no answer of the expected kind."""
    truncated: int
    """The reply was cut off before it stated an answer."""
    error: int
    """A call failed for good."""
    scored: int = 0
    """It has scores, and the job has nothing that could make it correct or wrong."""


class RunReport(UsageTotals):
    """One variant over every item with one seed."""

    seed: int
    """The run's seed."""
    accuracy: float | None
    """Correct trials over counted ones."""
    outcomes: Outcomes
    """The run's trials, by outcome."""
    tokens_per_correct: float | None
    """Tokens in and out, over correct trials."""


class SliceAccuracy(ApiModel):
    """A variant on the items that share one value of a `slice_by` column."""

    column: str
    """The column."""
    value: str
    """Its value."""
    items: int
    """The finished items that have it."""
    accuracy: float | None
    """The mean of the runs' accuracies on them."""
    accuracy_bounds: Interval | None = None
    """The accuracy if every excluded error was wrong, and if every one was right."""
    interval: Interval | None
    """A 95% interval for that accuracy, whatever the excluded errors would have scored."""
    score: float | None = None
    """The report's `metric` on them; null for `macro_f1`."""


class FieldAccuracy(ApiModel):
    """One field of a `json` answer."""

    name: str
    """The field."""
    accuracy: float | None
    """How often it matched. A trial with no answer misses every field."""


class CurvePoint(ApiModel):
    """What the vote would have given with only its first samples."""

    samples: int
    """How many samples vote."""
    accuracy: float | None
    """The mean of the runs' accuracies."""
    band: float | None
    """How far that accuracy moves between runs."""
    call_multiple: float | None
    """The calls, relative to one sample's."""
    wrong_consensus: int
    """Trials, over all runs, in which more than half of the samples agree on a wrong answer."""
    any_correct: float | None = None
    """How often at least one of the samples is right."""


class CalibrationPoint(ApiModel):
    """The trials whose vote was won with one level of agreement."""

    agreement: float
    """The winner's share of all samples."""
    trials: int
    """How many trials, over all runs."""
    accuracy: float
    """The share of them that are correct."""


class Voting(ApiModel):
    """What the samples of a voting strategy bought."""

    curve: list[CurvePoint]
    """One point for each number of samples. The last is the variant's own result."""
    calibration: list[CalibrationPoint]
    """Accuracy by agreement, lowest agreement first."""
    any_correct: float | None = None
    """How often at least one sample is right: the most that a verifier could reach."""


class Escalation(ApiModel):
    """How `escalate` divided the trials."""

    action: Literal["escalated", "flagged"]
    """What became of a trial whose samples disagreed."""
    trials: int
    """How many such trials there were, over all runs."""
    share: float
    """Their share of the trials that ended in no error."""
    accuracy_escalated: float | None
    """The share of them that are correct."""
    accuracy_kept: float | None
    """The share of the others that are correct."""


class AgainstVoting(ApiModel):
    """A method of many calls, beside a plain vote that spends as much."""

    vote: str
    """The voting variant."""
    model: str | None = None
    """The vote's model. If it is not this variant's, the difference is partly the models'."""
    unit: Literal["tokens", "calls"]
    """What was matched: calls, where tokens are not known."""
    samples: int
    """The number of its samples that comes nearest."""
    spend_ratio: float
    """What this variant spent, over what those samples did. Well above 1, the vote is too short."""
    accuracy: float | None
    """The vote's, with those samples."""
    difference: float | None
    """This variant's accuracy less that."""
    interval: Interval | None
    """A 95% interval for the difference."""
    verdict: Verdict
    """By the same rule as any comparison."""


class VariantReport(Bill):
    """One way of asking. Its counts are totals over its runs."""

    name: str
    """The variant's name."""
    strategy: str
    """Its strategy."""
    model: str
    """Its model, as BACKEND/MODEL."""
    accuracy: float | None
    """The mean of its runs' accuracies."""
    accuracy_bounds: Interval | None = None
    """The accuracy if every excluded error was wrong, and if every one was right."""
    band: float | None
    """How far accuracy moves between runs; null with one run."""
    interval: Interval | None
    """A 95% interval for the accuracy on more items, whatever excluded errors would have scored."""
    outcomes: Outcomes
    """Its trials, by outcome."""
    failed_samples: int = 0
    """Samples that a vote had to do without."""
    rules: dict[str, int]
    """How many answers each rule read."""
    tokens_per_correct: float | None
    """Tokens in and out, over correct trials."""
    cost_per_correct_usd: float | None
    """Cost over correct trials."""
    judge: Bill | None = None
    """What its judges used. It is in none of the variant's other figures."""
    runs: list[RunReport]
    """One for each seed."""
    slices: list[SliceAccuracy] = Field(default=[])
    """Accuracy by the `slice_by` columns."""
    fields: list[FieldAccuracy] = Field(default=[])
    """Accuracy by field, for `json` answers."""
    voting: Voting | None = None
    """For strategies that choose among samples."""
    escalation: Escalation | None = None
    """For `escalate`."""
    against_voting: AgainstVoting | None = None
    """For a method of many calls, if the job has a plain vote."""
    metrics: list[MetricReport] = Field(default=[])
    """Accuracy, each check, and the others that the job names."""
    classes: list[ClassReport] = Field(default=[])
    """For `label` and `boolean` answers."""
    confusion: Confusion | None = None
    """For `label` and `boolean` answers."""
    seconds: Seconds | None = None
    """Null where no trial's time is known, as for recorded replies."""
    requirements: list[Requirement] = Field(default=[])
    """One for each entry of the job's `require`; on a pairwise check, only with a baseline."""
    meets_requirements: bool | None = True
    """False if it misses one; otherwise null if one cannot be told."""


class SliceDifference(ApiModel):
    """A comparison on the items that share one value of a `slice_by` column."""

    column: str
    """The column."""
    value: str
    """Its value."""
    difference: float | None
    """The variant's score on them, less the baseline's."""
    interval: Interval | None
    """A 95% interval for that difference, not adjusted for the number of slices."""


class Detectable(ApiModel):
    """What a larger job could measure."""

    items: int
    """Its size."""
    difference: float
    """The difference that it would detect about four times in five, or more often."""


class Comparison(ApiModel):
    """A variant against its baseline, item by item, on its `metric`."""

    variant: str
    """The variant's name."""
    baseline: str
    """The name of the variant that it is compared with."""
    metric: str = "accuracy"
    """The report's. Across jobs, the first that both have if one of them lacks that."""
    difference: float | None
    """The variant's score less the baseline's, on the trials that both scored."""
    difference_bounds: Interval | None = None
    """The difference with the excluded errors at their worst for the variant, and at their best."""
    items_judged: int | None = None
    """The items that both scored."""
    by_seed: list[float | None]
    """The same for each seed that both ran."""
    band: float | None
    """The wider of the two variants' bands."""
    interval: Interval | None
    """A 95% interval for the difference; with `stop_early`, one of `stop_early.confidence`."""
    p_value: float | None
    """Of the paired test on clusters, adjusted over the comparisons and metrics."""
    verdict: Verdict
    """`unmeasured` means that no difference was shown, not that there is none."""
    reason: str
    """Why, in plain sentences."""
    within_margin: bool | None
    """Whether it is shown to lose less than `margin`, at `alpha` split over the comparisons."""
    errors_may_hide_worse: bool = False
    """Whether it is unmeasured, yet worse with its own errors wrong and the baseline's left out."""
    draws: Draws | None = None
    """Where runs draw examples: `varied` is allowed for; `single` and `same` limit the verdict."""
    gained: int
    """Items whose mean score rose."""
    lost: int
    """Items whose mean score fell."""
    items_needed: int | None
    """The items that would detect a difference of this size, if it is real. It may be noise."""
    detectable: Detectable | None = None
    """For an unmeasured comparison that more items would sharpen."""
    token_ratio: float | None
    """The variant's tokens over the baseline's, as if no call had failed."""
    tokens_per_correct_ratio: float | None
    """The variant's tokens per correct answer over the baseline's."""
    cost_per_extra_correct_usd: float | None
    """The extra cost over the extra correct answers; null unless there are more of them."""
    slices: list[SliceDifference] = Field(default=[])
    """The difference by the `slice_by` columns."""
    metrics: list[MetricComparison] = Field(default=[])
    """The same comparison on each metric that both sides have, that one included."""


class FrontierPoint(ApiModel):
    """A variant that no other matches in both accuracy and cost, and beats in one."""

    variant: str
    """Its name."""
    accuracy: float
    """Its accuracy, or whatever the report's `metric` is, with errors counted as 0."""
    cost: float
    """Of one trial in which no call fails, in the frontier's unit."""
    seconds: Seconds | None = None
    """The variant's."""


class Frontier(ApiModel):
    """What more accuracy costs, and the least that one could pay."""

    unit: Literal["usd", "tokens", "calls"]
    """The first of these that is known for every variant."""
    points: list[FrontierPoint]
    """Cheapest first."""
    best: str
    """The variant that scored highest, and the cheapest one of a tie."""
    contenders: list[str] | None = None
    """The variants that the best is not measurably better than."""
    cheapest: str
    """The cheapest variant that is shown to be within `margin` of the best, or else the best."""
    cost_ratio: float | None
    """Its cost over the best's."""
    could_be_worse_by: float | None
    """The most accuracy that it may lose against the best: the end of a 95% interval."""
    left_out: list[str] = Field(default=[])
    """The variants that are not shown to meet the job's `require`. They have no part in this."""


class EarlyStop(ApiModel):
    """What `stop_early` did. Savings assume that the other items would have cost the same."""

    stopped: bool
    """Whether every comparison was decided before the last item."""
    confidence: float
    """Of the comparisons' intervals, at every look at once: 1 less `alpha` split over them."""
    items_saved: int
    """The items that were never asked."""
    share_saved: float
    """Their share of the job's."""
    calls_saved: int
    """About how many calls they would have taken, those of judges and probes included."""
    tokens_saved: int | None
    """About how many tokens, in and out."""
    cost_saved_usd: float | None
    """About what they would have cost."""


class TaskReport(ApiModel):
    """One task of a suite. Its verdicts are adjusted over the suite's whole table."""

    name: str
    """The task's name."""
    job_id: str
    """The job that runs it, whose own report is adjusted only within the task."""
    weight: float
    """Its share of the mean. The tasks' shares add up to 1."""
    metric: str
    """What its comparisons go by, and what it gives to the mean."""
    items: int
    """Its items, finished or not."""
    items_finished: int
    """The items finished for every variant and run."""
    variants: list[VariantReport]
    """In the suite's order."""
    comparisons: list[Comparison]
    """One for each variant that has a baseline."""
    probes: list[ProbeReport] = Field(default=[])
    """One for each probe and each variant that it ran on."""
    embedding: Bill | None = None
    """What `examples.embedding` used. It is in no variant's figures."""


class Report(ApiModel):
    """All that is known of a job. It is partial until the job has finished."""

    job: JobSummary
    """The job."""
    metric: str = "accuracy"
    """What the comparisons and the frontier go by; `mean score` if a suite's tasks differ in it."""
    variants: list[VariantReport]
    """In the job's order. A suite's scores are means over its tasks, and its counts are totals."""
    comparisons: list[Comparison]
    """One for each variant that has a baseline. A suite's are on the mean over its tasks."""
    tasks: list[TaskReport] = Field(default=[])
    """A suite's, in its order."""
    frontier: Frontier | None = None
    """The metric against cost, if two variants have a score, and one may be recommended."""
    probes: list[ProbeReport] = Field(default=[])
    """One for each probe and each variant that it ran on."""
    stop_early: EarlyStop | None = None
    """For a job with `stop_early`."""
    embedding: Bill | None = None
    """What `examples.embedding` used. It is in no variant's figures."""
    total: Bill | None = None
    """The sum of all its bills. Null only from an earlier release's service."""
    warnings: list[str] = Field(default=[])
    """Plain sentences on what could make the figures mislead."""


class SharedComparison(Comparison):
    """A variant in the new job against the variant of that name in the old one."""

    items_shared: int
    """Items that are the same, and finished, in both jobs. The figures rest on these."""
    items_changed: int
    """Items left out because their input or target changed."""
    items_only_old: int
    """Items that only the old job has."""
    items_only_new: int
    """Items that only the new job has."""


class TaskComparison(ApiModel):
    """A task that two suites share. Its verdicts are adjusted over the whole table."""

    name: str
    """The task's name."""
    old: str
    """Its job in the old suite."""
    new: str
    """Its job in the new suite."""
    weight: float
    """Its share of the mean, by the new suite's weights."""
    comparisons: list[SharedComparison]
    """One for each variant name that both have."""
    items_total: int
    """The items that the new job has finished, shared or not."""


class JobComparison(ApiModel):
    """Two jobs, variant by variant, on the items that they share."""

    old: str
    """The old job's id."""
    new: str
    """The new job's id."""
    comparisons: list[SharedComparison]
    """One for each variant name that both jobs have. For suites, on the mean over `tasks`."""
    tasks: list[TaskComparison] = Field(default=[])
    """For suites: the tasks of the same name that could be compared."""
    items_total: int | None = None
    """The items that the new job has finished, shared or not."""
    variants_left_out: list[str] = Field(default=[])
    """The new job's variants that are in none of `comparisons`."""
    tasks_left_out: dict[str, str] = Field(default={})
    """For suites: by name, why a task that both have could not be compared."""
    warnings: list[str] = Field(default=[])
    """Plain sentences on what could make the figures mislead."""
