"""`python`: the user's function scores the reply, in the sandbox."""

import json
from functools import cached_property
from typing import Annotated

from pydantic import Field, field_validator

from runband.calls import CallFailed
from runband.checks.base import ROUNDING, Check, Score, Subject
from runband.checks.python_signature import Signature, read_signature
from runband.sandbox import interpreter
from runband.text import printable, truncate

# Runs before the user's code, and keeps what it needs where that code will not rebind it. The
# user's code runs as if imported, so its `if __name__ == "__main__"` does not.
_RUNNER = """
def _runband_runner():
    from builtins import BaseException, bool, float, isinstance, str, type
    from decimal import Decimal
    from json import dumps, loads
    from numbers import Real
    from reprlib import repr
    from sys import modules
    from traceback import walk_tb

    modules["check"] = modules["__main__"]

    def run(score, data):
        by_position, by_name = loads(data)
        try:
            value = score(*by_position, **by_name)
        except BaseException as error:
            frames = [*walk_tb(error.__traceback__)][1:]
            lines = [n for frame, n in frames if frame.f_code.co_filename == "<program>"]
            where = f" at line {lines[-1]}" if lines else ""
            cause = f": {str(error)[:300]}" if str(error) else ""
            return dumps(f"raised {type(error).__name__}{where}{cause}")
        if isinstance(value, bool):
            return dumps(value)
        if isinstance(value, (Real, Decimal)) and value == value and -1e9 < value < 1e9:
            return dumps(float(value))
        return dumps(f"returned {repr(value)}, which is neither a bool nor a number from 0 to 1")

    return run

_runband_run, __name__ = _runband_runner(), "check"
"""


class PythonCheck(Check):
    """A function of yours gives a bool, or a number from 0 to 1."""

    code: Annotated[str, Field(min_length=1, max_length=interpreter.MAX_SOURCE_LENGTH)]
    """Defines `score`, whose parameters are any of `reply`, `row`, `target`, `input`, `output`."""

    @field_validator("code")
    @classmethod
    def _defines_score(cls, code: str) -> str:
        read_signature(code)
        return code

    @cached_property
    def _signature(self) -> Signature:
        return read_signature(self.code)

    @property
    def gives_number(self) -> bool:
        return self._signature.returns_float

    @property
    def needs_target(self) -> bool:
        return self._signature.needs_target

    @property
    def reads_target(self) -> bool:
        return self._signature.reads_target

    async def score(self, trial: Subject) -> Score:
        values, signature = trial.values | {"target": trial.item.target}, self._signature
        by_position = [values[name.lstrip("_")] for name in signature.by_position]
        by_name = {name: values[name.lstrip("_")] for name in signature.by_name}
        # The data goes in as one string literal, and the result comes back apart from all printing.
        data = json.dumps([by_position, by_name], ensure_ascii=False)
        call = f"_runband_run(score, {data!r})"
        run = await interpreter.run_python(_RUNNER, self.code, read=call)
        if run.error is not None:
            raise CallFailed(f"its code failed: {printable(truncate(run.error, 300))}")
        return self._read_result(run.value)

    def _read_result(self, written: str) -> Score:
        match json.loads(written):
            case bool(passed):
                return float(passed) if self.gives_number else passed
            case float(number) if -ROUNDING <= number <= 1 + ROUNDING:
                return number
            case float(number):
                raise CallFailed(f"score() returned {number:.10g}, which is not from 0 to 1")
            case cause:
                raise CallFailed(f"score() {printable(str(cause))}")
