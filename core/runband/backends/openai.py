"""The backend for OpenAI's chat, Responses and completions APIs, wherever they are served."""

import re
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from runband.backends import cache_marks, chat, completions, echo, embeddings, responses, streams
from runband.backends.address import Address
from runband.backends.api_backend import ApiBackend, Outgoing
from runband.backends.completions import MAX_STOPS
from runband.backends.endpoint import Endpoint, ProviderFailure, ReplyReader
from runband.backends.faults import ProviderError
from runband.backends.kinds import OpenAIConfig
from runband.backends.schemas import openai_format
from runband.backends.tool_turns import add_tools, offers_functions, sent_functions
from runband.backends.wire import Json, mapping, refuse_overlap, sampling_fields, seed_for
from runband.backends.workarounds import NO_WORKAROUNDS, UNKNOWN_FIELD, Workaround, Workarounds
from runband.calls import Fault, Purpose, Reply, Request, Sampling
from runband.errors import InputError

if TYPE_CHECKING:
    from runband.backends.batch_openai import OpenAIBatches

_ROUTES = {"chat": "/chat/completions", "responses": "/responses", "completions": "/completions"}
_READERS = {"chat": chat.read, "responses": responses.read, "completions": completions.read}
_MAX_TOKENS_NAMES = ("max_tokens", "max_completion_tokens")
_NOT_SETTINGS = frozenset(("model", "messages", "input", "prompt", "text"))
_USE_RESPONSES = re.compile(r"v1/responses|responses api|chatcompletion operation does not work")
_GEMINI_HOST = "generativelanguage.googleapis.com"
_TOGETHER_HOSTS = ("api.together.xyz", "api.together.ai")


class OpenAIBackend(ApiBackend):
    def __init__(self, address: Address, config: OpenAIConfig) -> None:
        azure = address.is_azure

        def login(key: str) -> dict[str, str]:
            return {"api-key": key} if azure else {"authorization": f"Bearer {key}"}

        super().__init__(address, config, Endpoint.for_api(address, config, login))
        self._api, self._host = config.api, urlsplit(address.base_url).hostname or ""
        self._urls = {api: _without_route(address).url(route) for api, route in _ROUTES.items()}
        self._embeddings_url = _without_route(address).url("/embeddings")
        # Reasoning models refuse the old name of the cap, and Ollama ignores the new one.
        self._max_tokens_names = (
            _MAX_TOKENS_NAMES[::-1] if address.at_vendor or azure else _MAX_TOKENS_NAMES
        )

    @cached_property
    def batches(self) -> "OpenAIBatches":
        from runband.backends.batch_openai import OpenAIBatches

        return OpenAIBatches(self)

    def check(self, model: str, sampling: Sampling) -> None:
        ours = ["model", "messages", "seed", *_MAX_TOKENS_NAMES, *self._chat_settings(sampling)]
        api = self._api_for(model, sampling, NO_WORKAROUNDS)
        if api == "responses":
            ours += ["input", "max_output_tokens"]
        elif api == "completions":
            ours.append("prompt")
            for name in ("functions", "output_schema", "reasoning_effort"):
                if getattr(sampling, name) not in (None, []):
                    raise InputError(
                        f"The completions API takes no {name}. Remove it from the job, or give "
                        f"backend '{self.address.backend}' another api."
                    )
        refuse_overlap(sampling.params, ours)
        if self.address.at_vendor and api != "responses" and len(sampling.stop or ()) > MAX_STOPS:
            raise InputError(f"OpenAI takes at most {MAX_STOPS} stop sequences. Shorten stop.")

    def check_scoring(self, model: str, sampling: Sampling, purpose: Purpose) -> None:
        ours = (
            ["input", "encoding_format"] if purpose == "embedding" else ["prompt", *echo.SETTINGS]
        )
        refuse_overlap(sampling.params, ours)

    async def complete(self, request: Request) -> Reply:
        if request.purpose == "generation":
            return await super().complete(request)
        if request.purpose == "likelihood":
            return await self._likelihoods(request)
        body, read = embeddings.body(request), partial(embeddings.read, request)
        return await self.endpoint.call(
            body, read, body.keys() - _NOT_SETTINGS, self._embeddings_url
        )

    async def _likelihoods(self, request: Request) -> Reply:
        body, read = echo.body(request), partial(echo.read, request)
        params, url = request.sampling.params or (), self._urls["completions"]
        try:
            return await self.endpoint.call(body, read, params, url)
        except ProviderFailure as failure:
            if echo.is_refused(failure.provider_error):
                failure.fault = Fault.FATAL
                failure.message = f"{echo.CANNOT_SCORE}. {failure.message} {echo.ADVICE}"
            raise

    def _api_for(self, model: str, sampling: Sampling, workarounds: Workarounds) -> str:
        if self._api:
            return self._api
        if self.address.at_vendor:
            effort = sampling.reasoning_effort or (sampling.params or {}).get("reasoning_effort")
            if responses.is_needed(model, offers_functions(sampling), effort):
                return "responses"
        return "responses" if "responses" in workarounds else "chat"

    def _outgoing(self, request: Request, workarounds: Workarounds, stream: bool) -> Outgoing:
        api = self._api_for(request.model, request.sampling, workarounds)
        if api == "responses":
            body = responses.body(request, "no_encrypted_reasoning" not in workarounds)
        else:
            body = self._completion_body(api, request, workarounds)
        if self._host == "openrouter.ai":  # or it drops settings, and the middle of a prompt
            body["provider"] = {"require_parameters": True, **mapping(body.get("provider"))}
            body.setdefault("plugins", [{"id": "context-compression", "enabled": False}])
        if request.cache_marks:
            cache_marks.mark_openai(body, request, self.address.at_vendor)
        assemble = None
        if stream:
            body["stream"] = True
            assemble = streams.response if api == "responses" else streams.completion
            if api != "responses" and "no_stream_options" not in workarounds:
                body.setdefault("stream_options", {"include_usage": True})
        return Outgoing(_ROUTES[api], self._urls[api], body, _READERS[api], assemble)

    def _completion_body(self, api: str, request: Request, workarounds: Workarounds) -> Json:
        """For chat or completions."""
        sampling = request.sampling
        if api == "chat":
            messages, settings = chat.messages(request), self._chat_settings(sampling)
            body = {"model": request.model, "messages": messages, **settings}
            body[self._max_tokens_names["rename_max_tokens" in workarounds]] = sampling.max_tokens
        else:
            body = {**completions.body(request), "max_tokens": sampling.max_tokens}
        if "no_seed" not in workarounds and self._host != _GEMINI_HOST:
            body["seed"] = seed_for(request)
        body |= sampling.params or {}
        if sampling.functions:
            tools = [{"type": "function", "function": each} for each in sent_functions(request)]
            add_tools(body, tools, request)
        if request.logprobs:
            counted = self._host in _TOGETHER_HOSTS or "count_logprobs" in workarounds
            body["logprobs"] = 1 if counted or api == "completions" else True
        return body

    def _chat_settings(self, sampling: Sampling) -> Json:
        settings = sampling_fields(sampling, "stop")
        if (schema := sampling.output_schema) is not None:
            described = openai_format(schema)
            settings["response_format"] = {"type": "json_schema", "json_schema": described}
        if effort := sampling.reasoning_effort:
            settings |= _effort_fields(self._host, effort)
        return settings

    def _settings(self, body: Json) -> set[str]:
        settings = body.keys() - _NOT_SETTINGS
        settings.update(_MAX_TOKENS_NAMES)  # SGLang refuses a cap under its other name
        if "text" in body:
            settings.add("text.format")
        return settings

    def _remedies(self, request: Request, error: ProviderError) -> list[Workaround]:
        words = error.words
        no_route = error.status == 404 and "requested parameters" in words  # at OpenRouter
        helps: dict[Workaround, object] = {
            "responses": not self._api and error.status < 429 and _USE_RESPONSES.search(words),
            "no_seed": error.rejects("seed") or no_route,
            "rename_max_tokens": error.rejects(self._max_tokens_names[0])
            and UNKNOWN_FIELD.search(words),
            "no_default_temperature": no_route and request.default_temperature,
            "no_encrypted_reasoning": error.status == 400 and "encrypted content is not" in words,
            "count_logprobs": request.logprobs and error.rejects("logprobs") and "int" in words,
        }
        return [workaround for workaround, might in helps.items() if might]

    def _reader_of(self, call: Outgoing, document: Any) -> ReplyReader:
        if "choices" in mapping(document) and not self._api:
            return chat.read
        return responses.read if mapping(document).get("object") == "response" else call.read

    def _finish(self, reply: Reply, request: Request, body: Json, read: ReplyReader) -> Reply:
        if read is responses.read and request.sampling.stop and not reply.refused:
            responses.cut_at_stop(reply, request.sampling.stop)
        return super()._finish(reply, request, body, read)


def _without_route(address: Address) -> Address:
    """The address without the route that people often write at the end of a base URL."""
    parts = urlsplit(address.base_url)
    path = re.sub(r"/((chat/)?completions|responses|embeddings)/*$", "", parts.path)
    return replace(address, base_url=parts._replace(path=path).geturl())


def _effort_fields(host: str, effort: str) -> Json:
    if host == "openrouter.ai":
        return {"reasoning": {"effort": effort}}
    if host != "api.deepseek.com":
        return {"reasoning_effort": effort}
    if effort == "none":
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
