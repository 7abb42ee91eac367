"""Jobs, trials and keys, as commands and routes show them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field

from runband.models.base import View
from runband.models.scopes import Scope
from runband.models.status import Status
from runband.trials import Outcome

T = TypeVar("T")


class Page(View, Generic[T]):
    data: list[T]
    next: str | None = Field(description="The cursor of the next page, or null on the last.")


class Progress(View):
    done: int = Field(description="Trials that have an outcome.")
    total: int


class TaskView(View):
    """One task of a suite."""

    name: str
    job_id: str = Field(description="The job that has its items, replies and own report.")
    weight: float
    status: Status
    reason: str | None
    progress: Progress


class JobView(View):
    id: str
    name: str
    status: Status
    reason: str | None = Field(description="Why the job is waiting, is paused or has failed.")
    reason_code: str | None = Field(default=None, description="A stable word for that reason.")
    reason_field: str | None = Field(
        default=None, description="The job's key to change in order to go on, as `budget.usd`."
    )
    tags: list[str]
    track: bool
    items: int
    progress: Progress
    budget: dict[str, int | float] | None = Field(
        default=None, description="Its ceilings as they are now, by unit."
    )
    created_at: datetime
    finished_at: datetime | None
    made_by: str | None = Field(default=None, description="The id of the key that made the job.")
    purged: bool = Field(default=False, description="Whether retention has dropped its replies.")
    schedule: str | None = Field(default=None, description="The schedule that ran it.")
    regressed: bool | None = Field(
        default=None, description="Null unless it was judged against its schedule's baseline."
    )
    tasks: list[TaskView] = Field(default=[], description="Empty unless it is a suite.")
    suite: str | None = Field(default=None, description="For a task's job: its suite's id.")
    task: str | None = Field(default=None, description="For a task's job: its name in the suite.")


class UsageView(View):
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int
    device_seconds: float | None = Field(description="A local model's: its share of the device.")


class ToolCallView(View):
    id: str
    name: str
    arguments: str = Field(description="As the model wrote them, which may not be valid JSON.")


class CallView(View):
    place: str = Field(description="Where the strategy made it; `judge…` for a grading.")
    kind: Literal["own", "judge", "probe"] = Field(
        default="own", description="Whose call it is. Only `own` calls answer the item."
    )
    name: str | None = Field(
        default=None, description="The check or probe that made it; null for an answer's judge."
    )
    model: str
    messages: list[dict[str, Any]]
    reply: str | None = Field(description="Null when the call failed.")
    tool_calls: list[ToolCallView] = Field(default=[])
    thinking: str = ""
    cut_off: bool = False
    refused: bool = False
    error: str | None = Field(
        default=None, description="A judge's reply that could not be read also has one."
    )
    usage: UsageView | None
    cost_usd: float | None
    seconds: float
    reused: bool = Field(description="Whether an earlier job paid for this reply.")
    model_version: str | None = None


class ToolView(View):
    place: str
    tool: str
    input: str
    result: str
    failed: bool
    seconds: float


class TrialView(View):
    item_id: str
    variant: str
    seed: int
    input: str
    target: Any
    answer: str | None
    outcome: Outcome
    rule: str | None = Field(description="The evidence that the answer was read from.")
    error: str | None
    escalated: bool | None = Field(
        default=None, description="For `escalate`: whether it was escalated or flagged."
    )
    scores: dict[str, float | None] = Field(
        default={}, description="By check, from 0 to 1. Null if it failed, or does not apply."
    )
    check_errors: dict[str, str] = Field(default={}, description="Why a check of a reply failed.")
    failed_fields: list[str] | None = Field(
        default=None,
        description="Those of a `json` or `tool_calls` answer that did not match, if one was read.",
    )
    row: dict[str, Any] = Field(
        default={}, description="The dataset's columns, without the target and pictures."
    )
    output: dict[str, Any] = Field(
        default={}, description="What the last of its own replies had beside its text."
    )
    input_tokens: int | None = Field(default=None, description="Of its own calls.")
    output_tokens: int | None = Field(default=None, description="Of its own calls.")
    cost_usd: float | None = Field(default=None, description="Of its own calls.")
    judge_cost_usd: float | None = Field(default=None, description="Of its judges' calls.")
    seconds: float | None = Field(default=None, description="Its time in its own calls.")
    calls: list[CallView] = Field(description="Its own, and then those of judges and probes.")
    tools: list[ToolView] = Field(default=[], description="Uses of tools, which are not calls.")

    @property
    def own_calls(self) -> list[CallView]:
        return [call for call in self.calls if call.kind == "own"]

    @property
    def output_to_show(self) -> dict[str, Any]:
        """The output, without tool calls that are shown with their replies."""
        has_calls = any(call.tool_calls for call in self.own_calls)
        return {k: v for k, v in self.output.items() if k != "tool_calls" or not has_calls}

    @property
    def answer_to_show(self) -> str | None:
        """The answer, unless it only repeats a reply that checks took whole."""
        is_whole = any((call.reply or "").strip() == self.answer for call in self.own_calls)
        return None if self.scores and self.rule is None and is_whole else self.answer


class KeyView(View):
    id: str
    name: str
    project: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None


class NewKey(KeyView):
    key: str = Field(description="The secret. It is not stored, and never shown again.", repr=False)
