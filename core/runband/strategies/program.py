"""`program`: program-aided prompting (PAL), and the base of `logic`."""

import ast
import re
from textwrap import dedent
from typing import Annotated, ClassVar

from pydantic import Field

from runband.answers.code_markers import before_lone_closing, marked_blocks
from runband.answers.markup import fenced_blocks
from runband.calls import Reply
from runband.items import Problem
from runband.sandbox.interpreter import parse_python
from runband.schema import Whole
from runband.strategies.ask import Ask
from runband.strategies.base import Solution
from runband.strategies.boilerplate import said_lines, without_boilerplate
from runband.strategies.markdown import unquote
from runband.strategies.phrases import exchange, reply_text
from runband.strategies.pool import Example
from runband.strategies.prompted import Prompted
from runband.strategies.unread import Unread
from runband.tools import Result, Tool
from runband.tools.python import UNSUPPORTED_MARK, ProgramResult

Revisions = Annotated[Whole, Field(le=20)]

_QUOTED_FENCE = re.compile(r"^ *+> *+```", re.MULTILINE)
_LISTED_FENCE = re.compile(r"^ *+(?:[-*+]|\d{1,2}[.)]) (?=```\w*+$)", re.MULTILINE)


class Program(Prompted):
    """The model writes Python, and the sandbox's result is the answer."""

    tool: ClassVar[Tool] = ProgramResult()
    languages: ClassVar[tuple[str, ...]] = ("python", "py", "python3", "")
    warning: ClassVar[str] = "the program failed"

    revisions: Revisions = 0
    """How many times an error goes back to the model."""

    def wording(self, form: str) -> str:
        return (
            f"{form}\nWrite a Python program that works it out and leaves the answer in a variable "
            "named ans. It can import only math. Reply with the program, in one code block."
        ).lstrip()

    def worked(self, example: Example) -> str:
        code = example.chain.strip() or f"ans = {example.answer!r}"
        return code if "```" in code else f"```{self.languages[0]}\n{code}\n```"

    async def solve(self, problem: Problem, ask: Ask) -> Solution:
        messages = self.conversation(problem, ask)
        for _ in range(self.most_calls):
            reply = await ask(messages, self)
            if reply.refused:
                return ask.read(reply, problem)
            if code := self._code(reply):
                result = self.interpret(await ask.use(self.tool, code), ask)
            else:
                result = Result("The reply holds no finished code.", failed=True)
                if not reply.cut_off:
                    ask.warn(Unread.CODE)
            if not result.failed:
                printed = Reply(ask.answers.as_reply(result.text))
                return ask.read(printed, problem)._replace(text=reply.text)
            advice = "Correct it, and reply with all of it in one code block."
            messages = messages + exchange(reply.text, f"That failed:\n{result.text}\n{advice}")
        if code:
            unsupported = UNSUPPORTED_MARK in result.text
            ask.warn("the program used what the sandbox lacks" if unsupported else self.warning)
        return Solution(None, cut_off=reply.cut_off, text=reply.text)

    def interpret(self, result: Result, ask: Ask) -> Result:
        """A hook for a subclass to turn the tool's result into another."""
        return result

    def _code(self, reply: Reply) -> str:
        """A reply's code: the blocks in our language, else the first unlabelled one, else all."""
        text = reply_text(reply)
        if _QUOTED_FENCE.search(text):
            text = "\n".join(map(unquote, text.split("\n")))
        text = _LISTED_FENCE.sub("", text)
        if (before := before_lone_closing(text)) and _is_program(before):
            return before
        blocks = list(fenced_blocks(text)) or [("", body, True) for body in marked_blocks(text)]
        if reply.cut_off and not (blocks and blocks[-1][2]):
            return ""  # half of a program may well run, and give half of an answer
        named = [body for name, body, _ in blocks if name and name in self.languages]
        bare = [body for name, body, _ in blocks if not name and body.strip()]
        if named or bare:
            return self.combine_blocks(named or bare[:1])
        return _unfenced(text.partition("```")[0])

    def combine_blocks(self, blocks: list[str]) -> str:
        """Joins all the blocks, since a later one may use or override an earlier one."""
        return "\n".join(map(dedent, blocks))

    @property
    def most_calls(self) -> int:
        return 1 + self.revisions

    def toolkit(self) -> list[Tool]:
        return [self.tool]


def _unfenced(text: str) -> str:
    """Code that has no block, without the preamble and the sign-off that would stop it running."""
    if _is_program(text) or not (lines := said_lines(text)):
        return text
    return lines[0].text if len(lines) == 1 and "`" in lines[0].raw else without_boilerplate(text)


def _is_program(text: str) -> bool:
    """Whether the text is Python that does something, and not a word or a heading."""
    tree = parse_python(text)
    actions = ast.Assign, ast.Call, ast.FunctionDef
    return tree is not None and any(isinstance(node, actions) for node in ast.walk(tree))
