"""The messages and replies of Anthropic's Messages API."""

from typing import Any

from runband.backends.tool_turns import is_plain, read_call, sent_turns
from runband.backends.wire import (
    SYSTEM_ROLES,
    ErrorInBody,
    Json,
    UnreadableReply,
    mapping,
    parse,
    read_usage,
    string,
    text_of,
)
from runband.calls import Reply, Request
from runband.items import Message

_SIGNED = ("thinking", "redacted_thinking")


def messages(request: Request) -> list[Any]:
    """All turns but the system's. The results of one turn's calls share a user turn."""
    if is_plain(request.messages):
        return [turn for turn in request.messages if turn["role"] not in SYSTEM_ROLES]
    sent: list[Json] = []
    results: list[Json] = []
    for turn in sent_turns(request, "anthropic"):
        if "tool_call_id" in turn:
            if not results:
                sent.append({"role": "user", "content": results})
            results.append(_result(turn))
        elif turn["role"] not in SYSTEM_ROLES:
            sent.append({"role": turn["role"], "content": _content(turn)})
            results = []
    return sent


def _result(turn: Message) -> Json:
    block = {"type": "tool_result", "tool_use_id": turn["tool_call_id"], "content": turn["content"]}
    return {**block, "is_error": True} if turn.get("is_error") else block


def _content(turn: Message) -> Any:
    if "native" in turn:
        return turn["native"]["content"]
    if not (turn.get("images") or turn.get("tool_calls")):
        return turn["content"]
    blocks = [_image(url) for url in turn.get("images", ())]
    if turn["content"].strip():  # a blank text block is refused
        blocks.append({"type": "text", "text": turn["content"]})
    for call in turn.get("tool_calls", ()):
        arguments = mapping(parse(call["arguments"].encode(errors="replace")))
        blocks.append(
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": arguments}
        )
    return blocks


def _image(url: str) -> Json:
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def read(document: Any, _: bytes) -> Reply:
    message = mapping(document)
    if message.get("error"):
        raise ErrorInBody(message)
    blocks, stop = message.get("content"), message.get("stop_reason")
    if not isinstance(blocks, list):
        raise UnreadableReply("it has no content")
    if stop == "schema_enforcement_failed":
        raise UnreadableReply("it does not fit the schema that it was given")
    reply = Reply(
        text_of(blocks, "text"),
        read_usage(message.get("usage")),
        cut_off=stop in ("max_tokens", "model_context_window_exceeded", "pause_turn"),
        refused=stop == "refusal",
        thinking=text_of(blocks, "thinking"),
        model_version=string(message.get("model")) or None,
        seed_ignored=True,
    )
    for block in blocks:
        if block.get("type") == "tool_use":
            call = read_call(block.get("id"), block.get("name"), block.get("input"))
            reply.tool_calls = [*reply.tool_calls, call]
        if reply.tool_calls or block.get("type") in _SIGNED:
            reply.native = {"api": "anthropic", "content": blocks}
    return reply
