"""The requests and replies of OpenAI's Completions API, which serves base models."""

from typing import Any

from runband.backends.chat import choice_tokens, first_choice
from runband.backends.tool_turns import is_plain
from runband.backends.wire import (
    Json,
    UnreadableReply,
    mapping,
    read_usage,
    sampling_fields,
    string,
)
from runband.calls import Failure, Fault, Reply, Request
from runband.items import verbatim_text

MAX_STOPS = 4
_NEXT_TURN = "\nUser:"


def body(request: Request) -> Json:
    """The texts with blank lines between them, or a transcript if the assistant has spoken."""
    turns, sampling = request.messages, request.sampling
    if not is_plain(turns) and any(t.get("images") or t.get("tool_calls") for t in turns):
        raise Failure(Fault.PERMANENT, "The completions API takes no images or tool calls.")
    fields = sampling_fields(sampling, "stop")
    if (text := verbatim_text(turns)) is not None:
        return {"model": request.model, "prompt": text, **fields}
    texts = [turn["content"] for turn in turns]
    if any(turn["role"] == "assistant" for turn in turns):
        labels = {"user": "User: ", "assistant": "Assistant: "}
        texts = [labels.get(turn["role"], "") + turn["content"] for turn in turns]
        if turns[-1]["role"] != "assistant":
            texts.append("Assistant:")
        if len(stop := sampling.stop or []) < MAX_STOPS:  # or the model writes both sides
            fields["stop"] = [*stop, _NEXT_TURN]
    return {"model": request.model, "prompt": "\n\n".join(texts), **fields}


def read(document: Any, _: bytes) -> Reply:
    completion = mapping(document)
    choice, filtered, cut_off = first_choice(completion)
    if not (isinstance(choice.get("text"), str) or filtered):
        raise UnreadableReply("it has no text")
    return Reply(
        string(choice.get("text")),
        read_usage(completion.get("usage"), completion.get("service_tier")),
        cut_off=cut_off,
        refused=filtered,
        model_version=string(completion.get("model")) or None,
        tokens=choice_tokens(choice),
    )
