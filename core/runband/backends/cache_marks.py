"""Writes a request's `cache_marks` into its body, in each vendor's form.

A body shares its turns with the request, so whatever is changed is copied first.
"""

import re
from typing import Any

from runband.backends.wire import SYSTEM_ROLES
from runband.calls import Request
from runband.text import digest, to_json

FUNCTIONS = -1
"""In `cache_marks`: the prefix that ends with the functions, before any message."""

_GPT = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)")
_FIRST_GPT_WITH_MARKS = (5, 6)


def mark_anthropic(body: dict[str, Any], request: Request) -> None:
    """Add `cache_control` at each mark, unless the job's `params` have any of their own."""
    if not request.cache_marks or _has_own(request, "cache_control"):
        return
    mark, messages = {"cache_control": {"type": "ephemeral"}}, request.messages
    systems = [n for n, turn in enumerate(messages) if turn["role"] in SYSTEM_ROLES]
    for index in request.cache_marks:
        if index == FUNCTIONS:
            if tools := body.get("tools"):
                body["tools"] = [*tools[:-1], tools[-1] | mark]
        elif index not in systems:
            _mark_turn(body, "messages", request, index, mark, "text")
        elif index == systems[-1] and isinstance(body.get("system"), str):  # they are sent as one
            body["system"] = [{"type": "text", "text": body["system"], **mark}]


def mark_openai(body: dict[str, Any], request: Request, at_vendor: bool) -> None:
    """Keep like calls on one of OpenAI's caches, and mark them for the models that take marks.

    Other servers cache by themselves or not at all, and some refuse a field that they do not know.
    """
    if not (request.cache_marks and at_vendor) or "prompt" in body:
        return
    shared = request.messages[: request.cache_marks[-1] + 1]
    body.setdefault("prompt_cache_key", digest([request.sampling.functions, shared], 16).hex())
    version = _GPT.match(request.model)
    if not version or (int(version[1]), int(version[2] or 0)) < _FIRST_GPT_WITH_MARKS:
        return
    if _has_own(request, "prompt_cache_options") or _has_own(request, "prompt_cache_retention"):
        return
    key, kind = ("messages", "text") if "messages" in body else ("input", "input_text")
    mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    marked = False
    for index in request.cache_marks:
        if key == "input":  # Responses takes a mark only on what the model did not write
            while index >= 0 and request.messages[index]["role"] == "assistant":
                index -= 1
        marked |= index >= 0 and _mark_turn(body, key, request, index, mark, kind)
    if marked:  # or the rest of the prompt, which no other call shares, is written too
        body["prompt_cache_options"] = {"mode": "explicit"}


def _has_own(request: Request, field: str) -> bool:
    return f'"{field}"'.encode() in to_json(request.sampling.params)


def _mark_turn(
    body: dict[str, Any], key: str, request: Request, index: int, mark: dict[str, Any], kind: str
) -> bool:
    """Mark the block that holds a message's text, and say whether there is one.

    It is found by its text, since an API may merge, split or move turns.
    """
    text, turns = request.messages[index]["content"], body.get(key)
    if not isinstance(turns, list):
        return False
    earlier = sum(
        turn["content"] == text and turn["role"] not in SYSTEM_ROLES
        for turn in request.messages[:index]
    )
    is_system = request.messages[index]["role"] in SYSTEM_ROLES
    for at, turn in enumerate(turns):
        if (turn.get("role") in SYSTEM_ROLES) != is_system:
            continue
        content = turn.get("content")
        blocks = [{"type": kind, "text": content}] if isinstance(content, str) else content or []
        for n, block in enumerate(blocks):
            if text not in (block.get("text"), block.get("content")):
                continue
            if earlier and not is_system:
                earlier -= 1
                continue
            marked = {**turn, "content": [*blocks[:n], block | mark, *blocks[n + 1 :]]}
            body[key] = [*turns[:at], marked, *turns[at + 1 :]]
            return True
    return False
