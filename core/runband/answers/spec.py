"""The `answer` key of a job."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from runband.answers.locate import compile_pattern
from runband.answers.registry import ANSWER_TYPES
from runband.answers.targets import as_text
from runband.errors import suggest
from runband.schema import (
    Count,
    Number,
    Section,
    TextList,
    as_list,
    expand_bare_type,
    key_error,
    refuse_files,
)

MAX_LABELS = 1_000
MAX_FIELDS = 200

JUDGE_SETTINGS = (
    *("model", "temperature", "top_p", "max_tokens", "stop", "output_schema", "params"),
    "reasoning_effort",
)

FILE_OPTIONS = "rubric", "output_schema"

_LOCATORS = ("pattern", "field")
OPTIONS: dict[str, tuple[str, ...]] = {
    "number": ("tolerance", "decimal", "reply_decimal", *_LOCATORS),
    "choice": ("index_base", "option_text", "multiple", *_LOCATORS),
    "label": ("labels", *_LOCATORS),
    "boolean": _LOCATORS,
    "text": ("multiline", "exact", *_LOCATORS),
    "json": ("fields", "order"),
    "math": ("timeout", *_LOCATORS),
    "expression": _LOCATORS,
    "code": ("setup", "timeout", *_LOCATORS),
    "sql": ("database", "timeout", *_LOCATORS),
    "tool_calls": ("order",),
    "judge": ("rubric", "human", *JUDGE_SETTINGS, *_LOCATORS),
    "reward": (),
}
FIELD_TYPES = ("number", "choice", "label", "boolean", "text", "math")

Name = Annotated[str, Field(min_length=1)]
ReasoningEffort = Annotated[str, Field(pattern=r"^[a-z_]{1,20}$")]
HumanColumns = Name | Annotated[dict[str, Name], Field(min_length=1)]


class AnswerSpec(Section):
    type: str
    labels: Annotated[list[Name], Field(min_length=1, max_length=MAX_LABELS)] | None = None
    tolerance: Annotated[float, Field(ge=0)] | None = None
    decimal: Literal[".", ","] | None = None
    reply_decimal: Literal[".", ","] | None = None
    """The replies' decimal mark, when it is not the targets'."""
    index_base: Literal[0, 1] | None = None
    option_text: bool | None = None
    """Targets are the options' text, even those that look like a letter or an index."""
    multiple: bool | None = None
    """Select all that apply: the set of options must match."""
    exact: bool | None = None
    """Case, spacing and commas count."""
    multiline: bool | None = None
    """A text answer runs to the end of the reply, and not just of its line."""
    pattern: Name | None = None
    field: Name | None = None
    fields: (
        Annotated[dict[Name, "AnswerSpec"], Field(min_length=1, max_length=MAX_FIELDS)] | None
    ) = None
    order: Literal["any", "exact"] | None = None
    """A list in a json answer may have its members in any order. Tool calls may by default."""
    database: Annotated[list[Name], Field(min_length=1)] | None = None
    """The columns whose SQL builds a row's database."""
    setup: Name | None = None
    """The column of code that runs before the tests."""
    timeout: Annotated[float, Field(gt=0, le=600)] | None = None
    model: Name | None = None
    rubric: Name | None = None
    human: HumanColumns | None = None
    """A column of people's verdicts on recorded replies, or one for each variant."""
    temperature: Annotated[Number, Field(ge=0)] | None = None
    top_p: Annotated[Number, Field(gt=0, le=1)] | None = None
    max_tokens: Count | None = None
    stop: TextList | None = None
    output_schema: dict[str, Any] | None = None
    params: dict[str, Any] | None = None
    reasoning_effort: ReasoningEffort | None = None

    _expand_bare_type = model_validator(mode="before")(expand_bare_type)
    _list_columns = field_validator("database", mode="before")(as_list)

    @model_validator(mode="before")
    @classmethod
    def _names_no_file(cls, given: Any) -> Any:
        return refuse_files(given, FILE_OPTIONS)

    @field_validator("labels", mode="before")
    @classmethod
    def _labels_as_text(cls, given: Any) -> Any:
        """YAML turns the labels 1 and true into a number and a boolean."""
        if not isinstance(given, list):
            return given
        return [as_text(label) if isinstance(label, int | float) else label for label in given]

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.type not in OPTIONS and self.type not in (known := ANSWER_TYPES.names()):
            raise key_error("type", f"unknown answer type. {suggest(self.type, known)}")
        options = OPTIONS.get(self.type, ())
        # Only the json answer knows whether this is one of its fields.
        as_field = ("order",) if self.type in FIELD_TYPES else ()
        for key, value in self:
            if value is not None and key not in ("type", *options, *as_field):
                takes = ", ".join(options) or "no options"
                raise key_error(
                    key, f"does not apply to a {self.type} answer, which takes {takes}."
                )
        if self.order == "exact" and self.type != "tool_calls":
            raise key_error("order", "a list's order counts unless this is 'any'. Remove it.")
        if self.type == "judge" and self.model is None:
            raise key_error(
                "model", "a judge needs one. Write {type: judge, model: BACKEND/MODEL}."
            )
        if self.option_text and self.index_base is not None:
            raise key_error("index_base", "contradicts option_text. Remove one of them.")
        if self.pattern is not None:
            try:
                compile_pattern(self.pattern)
            except ValueError as error:
                raise key_error(
                    "pattern",
                    f"{error} In place of a look-around or a back-reference, put the answer in a "
                    "group, as in 'Total: (\\d+)'.",
                ) from None
        for name, inner in (self.fields or {}).items():
            if inner.type not in FIELD_TYPES:
                raise key_error(
                    f"fields.{name}", f"a field's type is one of {', '.join(FIELD_TYPES)}."
                )
            if inner.field is not None:
                raise key_error(
                    f"fields.{name}.field", "reach deeper with dots in the field's name."
                )
        return self

    @property
    def is_reward(self) -> bool:
        """Whether an environment scores the trial. A plug-in's answer type may have the name."""
        return self.type == "reward" and ANSWER_TYPES.is_built_in(self.type)

    def with_options(self, options: dict[str, Any]) -> Self:
        written = self.model_dump(exclude_unset=True)
        return self.model_validate(written | options) if options else self
