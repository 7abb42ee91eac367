"""Reads the steps of a chain of thought, and the steps that a model proposes."""

from collections.abc import Iterable
from itertools import pairwise

from runband.answers.markup import sentences
from runband.answers.thinking import thought
from runband.calls import Reply
from runband.strategies.base import Solution
from runband.strategies.boilerplate import content_lines
from runband.strategies.markdown import Line
from runband.strategies.phrases import with_answer


def split_steps(chain: str) -> list[str]:
    """Splits a chain into lines, or into sentences if it has at most two lines."""
    return _steps(_content(chain))


def solution_steps(solution: Solution) -> list[str]:
    """A solution's steps, of which the last states its answer."""
    text = _content(solution.text)
    if solution.answer is not None and text != solution.answer:
        text = with_answer(text, solution.answer)
    return _steps(text or "(nothing)")


def count_steps(chain: str, replies: Iterable[Reply] = ()) -> int:
    """The steps of a chain and of its thinking, which may have come apart from the text."""
    parts = [chain, thought(chain), *(reply.thinking for reply in replies)]
    return sum(len(split_steps(part)) for part in parts if part)


def read_proposals(text: str) -> list[str]:
    """The steps of a reply that gives one to a line. What is set under a step is part of it."""
    steps: list[list[str]] = []
    head: Line | None = None
    for line in _without_remarks(content_lines(text)):
        introduced = head and not line.listed and steps[-1][-1].endswith(":")
        if head and head.listed and (introduced or line.indent > head.indent + 1):
            steps[-1].append(line.text.strip())
        else:
            head = line
            steps.append([line.text.strip()])
    return [" ".join(parts) for parts in steps]


def _without_remarks(lines: list[Line]) -> list[Line]:
    """Drops introductions, and prose that stands apart from a list or a block of equations."""
    lines = [line for line, after in pairwise(lines) if not _leads_in(line, after)] + lines[-1:]
    listed = [line.paragraph for line in lines if line.listed] or [
        line.paragraph
        for line, following in pairwise(lines)
        if line.paragraph == following.paragraph and "=" in line.text and "=" in following.text
    ]
    if not listed:
        return lines
    return [
        line
        for line in lines
        if listed[0] <= line.paragraph <= listed[-1] or "=" in line.text or line.indent
    ]


def _leads_in(line: Line, following: Line) -> bool:
    is_apart = not (line.listed or line.code or line.indent > 1)
    has_colon = is_apart and line.text.endswith((":", "："))
    return has_colon and (following.listed or "=" not in line.text)


def _content(chain: str) -> str:
    return "\n".join(line.text.strip() for line in content_lines(chain))


def _steps(text: str) -> list[str]:
    lines = text.split("\n")
    return lines if len(lines) > 2 else sentences(text)
