"""`regex`: a pattern matches somewhere in the reply."""

import asyncio
from typing import Annotated

from pydantic import ConfigDict, Field, field_validator

from runband.answers.locate import compile_pattern
from runband.checks.base import Check, Score, Subject
from runband.text import well_formed

_LONG_REPLY = 10_000  # characters


class RegexCheck(Check):
    """Passes a reply in which the pattern is found."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    pattern: Annotated[str, Field(min_length=1)]
    """In RE2's syntax. `^` and `$` match at each line, and `(?i)` ignores case."""

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        if "{{" in pattern:  # as plain text it would never match, and so pass with `negate`
            raise ValueError(
                "is no template. For a column's text use 'contains', and for braces write \\{\\{."
            )
        try:
            compile_pattern(pattern)
        except ValueError as error:
            raise ValueError(
                f"{error} It has no look-around or back-reference. "
                "To forbid a pattern, set 'negate: true'."
            ) from None
        return pattern

    async def score(self, trial: Subject) -> Score:
        search = compile_pattern(self.pattern).search
        reply = well_formed(trial.reply).replace("\r\n", "\n")  # `$` does not match before \r
        if len(reply) > _LONG_REPLY:
            return await asyncio.to_thread(search, reply) is not None
        return search(reply) is not None
