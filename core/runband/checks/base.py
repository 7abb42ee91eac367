"""The interface of a check, and what it sees of a trial."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Annotated, Any, Protocol, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from runband.answers.grading import TEMPLATE_VARIABLES, template_values
from runband.answers.spec import HumanColumns
from runband.calls import CallFailed, Reply
from runband.errors import InputError
from runband.items import Item, Message, ToolCall
from runband.schema import Documented, Number, Section, key_error, refuse_files
from runband.strategies.settings import Settings
from runband.templates import Template
from runband.text import excerpt

T = TypeVar("T")

Score = bool | float | None
"""A pass or a fail, a number from 0 to 1, or None where it cannot be known."""

NEVER_FILES = frozenset({"human", "params"})
"""Options whose own keys may be called `file`. Any other may be `{file: PATH}`."""

ROUNDING = 1e-9


class AskJudge(Protocol):
    async def __call__(
        self, messages: list[Message], settings: Settings, read: Callable[[Reply], T]
    ) -> T:
        """Calls a model, and returns `read(reply)`.

        If `read` raises `CallFailed`, the call counts as failed: `resume` makes it again.
        """


async def _no_judge(messages: list[Message], settings: Settings, read: Callable[[Reply], T]) -> T:
    raise CallFailed("the check called a model, and has no call_settings")


@dataclass(slots=True)
class Subject:
    """What a check sees of one trial."""

    item: Item
    reply: str
    """The reply that ended the trial, without its thinking."""
    output: dict[str, Any] = field(default_factory=dict)
    """The other fields that the backend returned with it."""
    seconds: float | None = None
    """The trial's time in calls; None for recorded replies."""
    cut_off: bool = False
    ask: AskJudge = _no_judge
    tool_calls: Sequence[ToolCall] = ()
    """The reply's calls as the model wrote them. `output` has them parsed."""
    conversation: Sequence[Message] = ()
    """After a `dialogue`: the turns as they were played, up to the last user turn."""

    @property
    def values(self) -> dict[str, Any]:
        """`input`, `row`, `target`, `reply` and `output`, as templates see them."""
        return template_values(self.item, self.reply, self.output)

    def render(self, source: str) -> str:
        """Renders a `CheckTemplate`. Raises `InputError` if that fails."""
        return compiled(source).render(**self.values)


@lru_cache(maxsize=1024)
def compiled(source: str) -> Template:
    return Template(source, TEMPLATE_VARIABLES)


def _compiles(source: str) -> str:
    compiled(source)
    return source


CheckTemplate = Annotated[str, AfterValidator(_compiles)]


class Check(Section, Documented):
    """One way to score a reply. Its fields are its options in a job."""

    type: str
    negate: bool = False
    """Turns the score round, so that a pass is a fail."""
    pass_at: Annotated[Number, Field(ge=0)] | None = None
    """Makes a number a pass from this score on, and otherwise a fail."""
    human: HumanColumns | None = None
    """A column of people's scores for recorded replies, or one for each variant."""

    @abstractmethod
    async def score(self, trial: Subject) -> Score:
        """Raises `CallFailed` when it cannot tell, which is an error of this check alone."""

    @property
    def gives_number(self) -> bool:
        """Whether `score` is known never to return a bool."""
        return False

    @property
    def template_sources(self) -> dict[str, str]:
        """Its `CheckTemplate`s by key, which are tried on every item before any call."""
        return {}

    @property
    def columns(self) -> Collection[str]:
        """The columns that it reads other than through a template. The dataset must have them."""
        return ()

    @property
    def needs_target(self) -> bool:
        """Whether the dataset must have a target."""
        return any("target" in each.uses for each in self.templates.values())

    @property
    def reads_target(self) -> bool:
        """Whether it may use a target, if the dataset has one."""
        return self.needs_target

    @property
    def call_settings(self) -> Settings | None:
        """The model that it asks, and how."""
        return None

    @property
    def most_calls(self) -> int:
        """The most calls that it makes for one trial."""
        return 1 if self.call_settings else 0

    def first_prompt(self, trial: Subject) -> list[Message]:
        """The messages of its first call, for a plan to show and to price."""
        return []

    def require(self) -> None:
        """Raises `InputError` if it needs a package that is not installed."""

    def settled(self, items: Callable[[], Iterable[Item]]) -> Self:
        """A copy with the options that must be inferred from the dataset."""
        return self

    def verify(self, item: Item) -> None:
        """Raises `InputError` for an item that it cannot score. Runs before any call."""

    @cached_property
    def templates(self) -> dict[str, Template]:
        return {key: compiled(source) for key, source in self.template_sources.items()}

    @property
    def threshold(self) -> float | None:
        """`pass_at`, from 0 to 1."""
        return self.pass_at

    @property
    def is_number(self) -> bool:
        """Whether it is known to give no pass or fail, and so to have no say in the outcome."""
        return self.gives_number and self.pass_at is None

    def final(self, score: Score) -> Score:
        """The score after `pass_at` and `negate`."""
        if score is None:
            return None
        if not isinstance(score, bool):
            if not isinstance(score, int | float) or not -ROUNDING <= score <= 1 + ROUNDING:
                raise InputError(f"it gave {excerpt(score)}, which is no score from 0 to 1")
            score = min(1.0, max(0.0, float(score)))
            if self.threshold is None:
                return 1 - score if self.negate else score
            score = score >= self.threshold - ROUNDING
        return score != self.negate

    @model_validator(mode="before")
    @classmethod
    def _names_no_file(cls, given: Any) -> Any:
        return refuse_files(given, cls.model_fields.keys() - NEVER_FILES)

    @model_validator(mode="after")
    def _threshold_in_range(self) -> Self:
        if not 0 <= (self.threshold or 0) <= 1:
            fix = "Give one from 0 to 1, or a grade on a judge's scale."
            raise key_error("pass_at", f"no score can reach it. {fix}")
        return self
