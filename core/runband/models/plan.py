"""A job's plan, as commands and routes show it."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from runband.models.base import View
from runband.models.report import Report


class Range(View):
    low: int | float
    high: int | float

    @classmethod
    def total(cls, ranges: Sequence["Range"]) -> "Range":
        return cls(low=sum(r.low for r in ranges), high=sum(r.high for r in ranges))


class Likely(View):
    """What earlier jobs of the same kind used, scaled to this job's size, at today's prices."""

    calls: float = 0.0
    input_tokens: float = 0.0
    output_tokens: float = 0.0
    cost_usd: float | None = Field(default=0.0, description="Null if a model has no price.")
    batch_cost_usd: float | None = Field(default=0.0, description="The same with `batch: true`.")
    jobs: dict[str, int] = Field(description="The ids of those jobs, and each one's items.")


class SampleRun(View):
    """The job that was run to give the likely figures."""

    id: str
    status: str
    reason: str | None
    items: int
    calls: int
    spent_usd: float | None = Field(description="Null if a model has no price.")

    @classmethod
    def of(cls, report: Report) -> "SampleRun":
        job, total = report.job, report.total
        return cls(
            **job.model_dump(include={"id", "status", "reason", "items"}),
            calls=total.calls if total else 0,
            spent_usd=total.spent_usd if total else None,
        )


class Estimate(View):
    name: str
    calls: int = Field(description="The most calls that it can make.")
    input_tokens: Range = Field(
        description="Estimated from the prompts' lengths. The low end has only the first calls."
    )
    output_tokens: Range = Field(description="From one token a call, up to `max_tokens`.")
    cost_usd: Range | None = Field(
        description="At batch prices if the job has `batch`. Null if a model has no price."
    )
    batch_cost_usd: Range | None = Field(
        default=None, description="With `batch: true`. A model with no batch API is at full price."
    )
    likely: Likely | None = Field(
        default=None, description="Null unless earlier jobs of the same kind cover all of it."
    )


class VariantPlan(Estimate):
    strategy: str
    model: str
    first_prompt: list[dict[str, Any]] = Field(description="The messages of its first call.")


class ProbePlan(Estimate):
    probe: str
    variant: str


class JudgePlan(Estimate):
    key: str = Field(description="Where the job has it: `answer`, or `checks.NAME`.")
    model: str
    first_prompt: list[dict[str, Any]] = Field(
        description="The messages of its first call, with placeholders for what it will grade."
    )


class Plan(Estimate):
    """Its own calls, tokens and cost leave the judges and embedding out. `total` has them."""

    items: int
    seeds: list[int]
    trials: int
    judge_calls: int = Field(
        description="The most calls of all `judges`, which `calls` leaves out."
    )
    seconds_at_quota: float | None = Field(
        description="The least time that the configured `rpm` and `tpm` allow; null without them."
    )
    metric: str = Field(default="accuracy", description="What the verdicts will go by.")
    detectable_difference: float | None = Field(
        description="About the smallest difference in passes that this size would measure."
    )
    variants: list[VariantPlan]
    probes: list[ProbePlan] = Field([], description="The job's totals include these.")
    judges: list[JudgePlan] = Field(default=[], description="The answer's, and each check's.")
    embedding: Estimate | None = Field(
        default=None, description="For `examples.embedding`, once for all variants and runs."
    )
    total: Estimate | None = Field(
        default=None,
        description="The job with its judges and embedding. Null only from a service of 0.1.0.",
    )
    batch: bool = Field(default=False, description="Whether the job has `batch`.")
    sample: SampleRun | None = None
    warnings: list[str]
    tasks: list["TaskPlan"] = Field(
        default=[], description="A suite's. Its own figures are their sums, and for their mean."
    )


class TaskPlan(Plan):
    weight: float


Plan.model_rebuild()
