"""The `http` backend, which posts a JSON body of the config's own shape to any service."""

from functools import partial
from typing import Any

from runband.backends.app_tools import calls_among
from runband.backends.body import PURPOSE_OF, BodyTemplate
from runband.backends.credentials import read_api_key
from runband.backends.endpoint import Endpoint
from runband.backends.kinds import HttpConfig
from runband.backends.output import plain_output
from runband.backends.scoring import embedding_reply
from runband.backends.wire import (
    ErrorInBody,
    UnreadableReply,
    given_settings,
    mapping,
    parse,
    read_usage,
)
from runband.calls import Failure, Fault, Purpose, Reply, Request, Sampling
from runband.errors import InputError
from runband.items import ToolCall
from runband.text import to_json

_ABSENT = object()
_USED_BY = {"reward": "a verifier with 'trained: true'", "embedding": "examples.embedding"}
_CARRIERS = {
    "reward": {"solution", "steps", "messages", "prompt"},
    "embedding": {"texts", "messages"},
}


class HttpBackend:
    def __init__(self, backend: str, config: HttpConfig) -> None:
        self._backend, self._config = backend, config
        self._body = BodyTemplate(backend, config.body)
        headers = {name: read_api_key(env, backend) for name, env in config.headers_env.items()}
        self._endpoint = Endpoint(backend, config.url, config.timeout, headers, headers.values())
        self._has_replied = False

    def check(self, model: str, sampling: Sampling) -> None:
        self.check_scoring(model, sampling, "generation")

    def check_scoring(self, model: str, sampling: Sampling, purpose: Purpose) -> None:
        for name in sorted(self._body.variables & PURPOSE_OF.keys()):
            if PURPOSE_OF[name] != purpose:
                raise InputError(
                    f"The body of backend '{self._backend}' uses {name}, which is filled in only "
                    f"for {_USED_BY[PURPOSE_OF[name]]}."
                )
        if purpose != "generation" and not self._body.variables & _CARRIERS[purpose]:
            raise InputError(
                f"Backend '{self._backend}' has nowhere to send the text to score. "
                f"Put one of these in its body: {', '.join(sorted(_CARRIERS[purpose]))}."
            )
        for name in given_settings(sampling):
            if name not in self._body.variables:
                raise InputError(
                    f"Backend '{self._backend}' has nowhere to send {name}. Remove it from the "
                    f'job, or put "{{{{ {name} }}}}" in the backend\'s body.'
                )

    async def complete(self, request: Request) -> Reply:
        if request.item.problem.images and not self._body.variables & {"images", "messages"}:
            raise Failure(
                Fault.FATAL,
                f"Backend '{self._backend}' has nowhere to send pictures. "
                'Put "{{ images }}" in its body.',
            )
        try:
            body = self._body.render(request)
        except InputError as error:
            message = f"The body of backend '{self._backend}' cannot be filled in: {error}"
            raise Failure(Fault.PERMANENT, message) from None
        if request.purpose == "embedding":
            return await self._endpoint.call(body, partial(self._read_vectors, request))
        reply = await self._endpoint.call(body, self._read)
        reply.seed_ignored = request.purpose == "generation" and "seed" not in self._body.variables
        return reply

    async def close(self) -> None:
        await self._endpoint.close()

    def _read(self, document: Any, content: bytes) -> Reply:
        reply = self._read_text(document, content)
        if isinstance(document, dict):
            path = self._config.reply
            others = document
            if path is not None and _at(document, path) is not _ABSENT:
                others = _without(document, path.split("."))
            reply.output = plain_output(others, self._endpoint.redact.field)
            reply.tool_calls = self._calls(reply.output) or ()
        return reply

    def _read_vectors(self, request: Request, document: Any, content: bytes) -> Reply:
        reply = self._read_text(document, content)
        return embedding_reply(request, parse(reply.text.encode()), reply.usage)

    def _calls(self, document: Any) -> list[ToolCall]:
        """The tool calls beside the reply's text, or else at the top of the document."""
        parent = (self._config.reply or "").rpartition(".")[0]
        return (calls_among(_at(document, parent)) if parent else []) or calls_among(document)

    def _read_text(self, document: Any, content: bytes) -> Reply:
        usage = read_usage(_at(document, self._config.usage))
        if (path := self._config.reply) is None:
            return Reply(document if isinstance(document, str) else _text(content), usage)
        if document is None:
            raise UnreadableReply("it is not JSON")
        value = _at(document, path)
        if (value is _ABSENT or value in (None, "")) and mapping(document).get("error"):
            raise ErrorInBody(document)
        if value is _ABSENT and self._calls(document):
            value = None
        if value is _ABSENT:
            # Until one reply has had it, the path is the likelier mistake.
            raise Failure(
                Fault.PERMANENT if self._has_replied else Fault.FATAL,
                f"Backend '{self._backend}' sent nothing at '{path}'. Check its 'reply' against "
                f"what it sent: {self._endpoint.redact.error(_text(content), 200)}",
                usage=usage,
            )
        self._has_replied = True
        if value is None or isinstance(value, str):
            return Reply(value or "", usage)
        try:
            return Reply(to_json(value).decode(), usage)
        except RecursionError:
            raise UnreadableReply("it is nested too deep") from None


def _at(document: Any, path: str) -> Any:
    """The value at a dotted path in a JSON document, or `_ABSENT`."""
    for name in path.split("."):
        if isinstance(document, list) and name.isdecimal() and int(name) < len(document):
            document = document[int(name)]
        else:
            document = mapping(document).get(name, _ABSENT)
    return document


def _without(holder: Any, names: list[str]) -> Any:
    """A copy of a JSON value without what is at a path that it has."""
    copy, key = holder.copy(), int(names[0]) if isinstance(holder, list) else names[0]
    if len(names) > 1:
        copy[key] = _without(holder[key], names[1:])
    elif isinstance(copy, list):
        copy[int(key)] = None  # the other entries keep their places
    else:
        del copy[key]
    return copy


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")
