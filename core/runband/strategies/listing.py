"""Describes each strategy and its options, for `runband strategies` and the docs."""

from inspect import cleandoc
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from runband.schema import field_descriptions
from runband.strategies.base import Strategy
from runband.strategies.examples import Examples
from runband.strategies.registry import STRATEGIES
from runband.text import to_json


class Option(BaseModel):
    name: str
    required: bool
    default: Any
    choices: list[str]
    description: str

    @property
    def meaning(self) -> str:
        return f"One of {', '.join(self.choices)}. " * bool(self.choices) + self.description

    @property
    def shown_default(self) -> str:
        if self.required or self.default is None:
            return "required" if self.required else "none"
        return _as_yaml(self.default)


class StrategyDescription(BaseModel):
    name: str
    summary: str
    options: list[Option]


def describe_strategy(name: str) -> StrategyDescription:
    kind = STRATEGIES.load(name)
    summary = cleandoc(kind.__doc__ or "").partition("\n")[0]
    return StrategyDescription(name=name, summary=summary, options=_options(kind))


def example_options() -> list[Option]:
    return _options(Examples)


def markdown_table() -> str:
    """The docs' table of built-in strategies. The keys of `examples` are listed once, last."""
    entries = [describe_strategy(name) for name in STRATEGIES.built_in]
    summary = "Not a strategy: the keys of that option."
    entries.append(StrategyDescription(name="examples", summary=summary, options=example_options()))
    rows = ["| strategy | option | default | meaning |", "|---|---|---|---|"]
    for entry in entries:
        options = [option for option in entry.options if option.name != "examples"]
        takes = " Takes `examples`." if options != entry.options else ""
        rows.append(f"| **`{entry.name}`** | | | {entry.summary}{takes} |")
        for option in options:
            default = option.shown_default
            default = default if default in ("required", "none") else f"`{default}`"
            rows.append(f"| | `{option.name}` | {default} | {option.meaning} |")
    return "\n".join(rows)


def _options(kind: type[BaseModel]) -> list[Option]:
    described = field_descriptions(kind)
    return [
        Option(
            name=name,
            required=field.is_required(),
            default=None if field.is_required() else field.get_default(call_default_factory=True),
            choices=_choices(field.annotation),
            description=" ".join(described.get(name, "").split()),
        )
        for name, field in kind.model_fields.items()
        if name not in Strategy.model_fields
    ]


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return list(map(str, get_args(kind)))
    return [choice for inner in get_args(kind) for choice in _choices(inner)]


def _as_yaml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_as_yaml(each)}' for key, each in value.items())}}}"
    return value if isinstance(value, str) else to_json(value).decode()
