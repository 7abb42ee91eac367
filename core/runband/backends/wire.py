"""Builds parts of requests, and reads responses without trusting them to have any shape."""

import json
from collections.abc import Collection
from math import isnan
from typing import Any

import orjson

from runband import limits
from runband.backends.prices import ANYWHERE, STANDARD_TIERS
from runband.calls import Failure, Fault, Reply, Request, Sampling, Token, Usage
from runband.errors import InputError
from runband.text import digest, well_formed

Json = dict[str, Any]

SYSTEM_ROLES = ("system", "developer")


class UnreadableReply(Exception):
    """A 200 whose body is not a reply. The text says what is missing."""


class ErrorInBody(Exception):
    """A response's body holds an error. The argument is the part of it that has the `error`."""


def parse(body: bytes) -> Any:
    """Parse a body as JSON, leniently. Returns None if it is not JSON."""
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        pass
    try:  # a reply cut in the middle of a character is still a reply
        return json.loads(body.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def mapping(value: Any) -> Json:
    """The value if it is a JSON object, else an empty one."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    """The value if it is a JSON array, else an empty one."""
    return value if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def text_of(blocks: list[Any], kind: str) -> str:
    """The joined content of the blocks of one type: `text` or `thinking`."""
    pieces = []
    for block in blocks:
        if not isinstance(block, dict):
            raise UnreadableReply("its content is not a list of blocks")
        if block.get("type") == kind:
            piece = block.get(kind)
            if isinstance(piece, list):  # Mistral nests text blocks in a thinking block
                piece = "".join(string(mapping(inner).get("text")) for inner in piece)
            if kind == "text" and not isinstance(piece, str):
                raise UnreadableReply("a text block has no text")
            pieces.append(string(piece))
    return "".join(pieces)


def _count(value: Any) -> int | None:
    if type(value) is float and value.is_integer():
        value = int(value)
    return value if type(value) is int and 0 <= value < 2**31 else None


def _detail(usage: Json, group: str, name: str) -> int:
    return (group in usage and _count(mapping(usage[group]).get(name))) or 0


def read_usage(value: Any, tier: Any = None) -> Usage | None:
    """Read token counts in any vendor's form. Missing or absurd ones give None.

    OpenAI names the service `tier` beside the counts, and Anthropic among them.
    """
    usage = mapping(value)
    openai = "prompt_tokens" in usage
    read = _count(usage.get("prompt_tokens" if openai else "input_tokens"))
    written = _count(usage.get("completion_tokens" if openai else "output_tokens"))
    if read is None or written is None:
        return None
    if openai:
        cached = _detail(usage, "prompt_tokens_details", "cached_tokens")
        stored = _detail(usage, "prompt_tokens_details", "cache_write_tokens")
        reasoning = _detail(usage, "completion_tokens_details", "reasoning_tokens")
        # Some servers bill thinking, and count it only in the total.
        if (unlisted := (_count(usage.get("total_tokens")) or 0) - read - written) > 0:
            written, reasoning = written + unlisted, max(reasoning, unlisted)
    elif usage.get("input_tokens_details"):  # Responses, whose input includes what was cached
        cached = _detail(usage, "input_tokens_details", "cached_tokens")
        stored = _detail(usage, "input_tokens_details", "cache_write_tokens")
        reasoning = _detail(usage, "output_tokens_details", "reasoning_tokens")
    else:
        cached = _count(usage.get("cache_read_input_tokens")) or 0
        stored = _count(usage.get("cache_creation_input_tokens")) or 0
        reasoning = _detail(usage, "output_tokens_details", "thinking_tokens")
        read += cached + stored
    if not read and not written:  # a server that does not count fills in zeros
        return None
    cached = min(cached, read)
    counts = Usage(read, written, cached, min(stored, read - cached), min(reasoning, written))
    tier, region = tier or usage.get("service_tier"), usage.get("inference_geo")
    if not (tier or region):
        return counts
    return counts._replace(
        service_tier=_label(tier, STANDARD_TIERS), region=_label(region, ANYWHERE)
    )


def _label(value: Any, usual: Collection[str | None]) -> str | None:
    return None if (string(value) or None) in usual else well_formed(value[:40])


def tokens_of(texts: list[Any], logprobs: list[Any]) -> list[Token] | None:
    """A reply's tokens with their log-probabilities, or None if any lacks one."""
    are_numbers = all(isinstance(each, int | float) and not isnan(each) for each in logprobs)
    if len(texts) != len(logprobs) or not are_numbers:
        return None
    return [
        Token(string(text), min(0.0, max(logprob, -9999.0)), None)
        for text, logprob in zip(texts, logprobs, strict=True)
    ]


def listed_tokens(entries: list[Any]) -> list[Token] | None:
    """The same, from a list of `{token, logprob}`."""
    fields = [mapping(entry) for entry in entries]
    return tokens_of([f.get("token") for f in fields], [f.get("logprob") for f in fields])


def too_long_failure(
    source: str, usage: Usage | None = None, maybe_billed: bool = False
) -> Failure:
    message = f"{source} gave a reply over the limit of {limits.TEXT_BYTES // limits.MIB} MiB."
    return Failure(Fault.PERMANENT, message, usage=usage, maybe_billed=maybe_billed)


def plain_reply(source: str, text: str, usage: Usage | None = None) -> Reply:
    """Make a reply of text that did not come over the network, checking its size."""
    text = well_formed(text)
    if len(text) > limits.TEXT_BYTES // 4 and len(text.encode()) > limits.TEXT_BYTES:
        raise too_long_failure(source, usage)
    return Reply(text, usage)


def seed_for(request: Request) -> int:
    """The seed to send: the call's seed mixed with its prompt, so that items share no noise."""
    return int.from_bytes(digest([request.seed, request.messages], 4)) >> 1


def given_settings(sampling: Sampling) -> Json:
    """The optional settings that have a value, by their names in a job."""
    return {
        name: value
        for name, value in zip(sampling._fields[1:], sampling[1:], strict=True)
        if value is not None and value != [] and (value or name != "params")
    }


def sampling_fields(sampling: Sampling, stop_name: str) -> Json:
    """The settings that both vendors' APIs take, less those that the job leaves out."""
    fields = {
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        stop_name: sampling.stop or None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def refuse_overlap(params: Json | None, ours: Collection[str]) -> None:
    """Raise `InputError` if `params` sets a field that the backend already sends."""
    if both := sorted((params or {}).keys() & set(ours)):
        raise InputError(
            f"params.{both[0]} would replace a value that the job already sends. "
            "Remove it from params."
        )
