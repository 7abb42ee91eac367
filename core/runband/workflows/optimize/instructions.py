"""Inserts an instruction into a variant, and writes the variant as YAML."""

import re
from copy import deepcopy
from typing import Any

from runband.documents.yaml_writer import to_yaml
from runband.spec.job import Job
from runband.strategies.base import Strategy
from runband.strategies.cot import ChainOfThought

_TAG_OPENING = re.compile(r"\{(?=[{%#])")


class InstructionField:
    """The field of a variant that takes an instruction.

    An opening is replaced, or else the trigger of a `cot`. Otherwise the instruction is appended to
    the prompt, or to the system message if there is no prompt.
    """

    def __init__(self, job: Job, name: str) -> None:
        self.original = job.variants[name].model_dump(
            mode="json", exclude_unset=True, exclude={"baseline"}
        )
        self.strategy: Strategy = job.resolved[name]
        """The innermost strategy, which writes the prompt."""
        self._nested: list[str] = []
        while isinstance(inner := getattr(self.strategy, "of", None), Strategy):
            self.strategy = inner
            self._nested.append(inner.strategy)
        self.field = "system" if self.strategy.prompt is None else "prompt"
        self.instruction = ""
        """The variant's own instruction, which a proposal replaces."""
        cot = self.strategy
        if cot.opening or (isinstance(cot, ChainOfThought) and cot.layout == "qa"):
            self.field, self.instruction = "opening", cot.opening or ""
        elif isinstance(cot, ChainOfThought) and self.field == "system" and not cot.style:
            self.field = "trigger"
            self.instruction = cot.trigger or ("" if cot.answer_first else "Think step by step.")

    def with_instruction(self, instruction: str) -> dict[str, Any]:
        """A copy of the variant's definition with the instruction in it."""
        variant = section = deepcopy(self.original)
        for name in self._nested:
            section = section.setdefault("of", {"strategy": name})
        if self.field in ("prompt", "system"):  # they are templates, and the others plain text
            before = (getattr(self.strategy, self.field) or "").rstrip()
            instruction = "\n\n".join(filter(None, [before, escape_template(instruction)]))
        section[self.field] = instruction
        return variant


def as_yaml(name: str, variant: dict[str, Any]) -> str:
    return to_yaml({"variants": {name: variant}})


def escape_template(text: str) -> str:
    """Escapes text into a template that renders as exactly that text."""
    return _TAG_OPENING.sub('{{ "{" }}', text)
