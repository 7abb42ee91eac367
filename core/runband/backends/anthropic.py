"""The backend for Anthropic's Messages API: its own, and those on Vertex, Bedrock and Azure."""

import re
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from runband.backends import anthropic_messages, cache_marks, streams
from runband.backends.address import Address
from runband.backends.api_backend import ApiBackend, Outgoing
from runband.backends.endpoint import Endpoint
from runband.backends.faults import ProviderError
from runband.backends.kinds import AnthropicConfig
from runband.backends.schemas import anthropic_schema
from runband.backends.tool_turns import add_tools, sent_functions
from runband.backends.wire import (
    SYSTEM_ROLES,
    Json,
    given_settings,
    mapping,
    refuse_overlap,
    sampling_fields,
)
from runband.backends.workarounds import Workaround, Workarounds, without_default_temperature
from runband.calls import Request, Sampling
from runband.errors import InputError

if TYPE_CHECKING:
    from runband.backends.batch_anthropic import AnthropicBatches

_FIRST_VERSION_WITHOUT_SAMPLING = "2026-10-21"
_OLD_VERSION_ON_VERTEX = "vertex-2023-10-16"
_VERTEX_PATH = re.compile(
    r"(.*/projects/[^/]+/locations/[^/]+)(/publishers/anthropic(/models)?)?/*"
)
_BEARER_HOSTS = (".api.aws", ".amazonaws.com", "openrouter.ai")
_THINKING_BUDGETS = {"low": 1024, "medium": 4096, "high": 16384, "xhigh": 32768, "max": 65536}
_LEAST_BUDGET = 1024
_KEY_WAS_READ = re.compile(r"(invalid|incorrect|expired|bad)\b")
_NO_EFFORT = re.compile(r"adaptive|support the effort|effort: extra inputs")


class AnthropicBackend(ApiBackend):
    def __init__(self, address: Address, config: AnthropicConfig) -> None:
        parts, self._version = urlsplit(address.base_url), config.api_version
        self._is_new = self._version >= _FIRST_VERSION_WITHOUT_SAMPLING
        self._vertex = None
        if found := _VERTEX_PATH.fullmatch(parts.path):
            self._vertex = replace(address, base_url=parts._replace(path=found[1]).geturl())
        # The vendor's base URL stops before /v1, but people often write it.
        self._url = replace(address, base_url=address.url("/v1")).url("/messages")
        # Each version has its own login header, and some hosts refuse a call that has both.
        in_cloud = bool(self._vertex) or (parts.hostname or "").endswith(_BEARER_HOSTS)
        bearer = in_cloud or (self._is_new and not address.is_azure)

        headers = {} if self._vertex else {"anthropic-version": self._version}
        logins = (_bearer, _api_key) if bearer else (_api_key, _bearer)
        super().__init__(address, config, Endpoint.for_api(address, config, logins[0], headers))
        self._with_other_login = None  # for an unknown server, which may take only one
        if address.api_key_env and not (in_cloud or address.at_vendor):
            self._with_other_login = Endpoint.for_api(address, config, logins[1], headers)

    @cached_property
    def batches(self) -> "AnthropicBatches":
        from runband.backends.batch_anthropic import AnthropicBatches

        return AnthropicBatches(self)

    def check(self, model: str, sampling: Sampling) -> None:
        params, effort = sampling.params or {}, sampling.reasoning_effort
        fields = sampling_fields(sampling, "stop_sequences")
        refuse_overlap(params, ["model", "messages", "system", "max_tokens", *fields])
        for ours, theirs in (("output_schema", "format"), ("reasoning_effort", "effort")):
            if getattr(sampling, ours) is not None and theirs in mapping(
                params.get("output_config")
            ):
                raise InputError(f"Set either {ours} or params.output_config.{theirs}, not both.")
        if effort not in (None, "none", *_THINKING_BUDGETS):
            efforts = ", ".join(_THINKING_BUDGETS)
            raise InputError(f"Anthropic takes a reasoning_effort of none, {efforts}. Choose one.")
        sampled = sorted({"temperature", "top_p", "top_k"} & {*given_settings(sampling), *params})
        if sampled and self._is_new:
            raise InputError(
                f"Version {self._version} of Anthropic's API refuses {sampled[0]}. Remove it from "
                f"the job, or give backend '{self.address.backend}' the api_version 2023-06-01."
            )
        if (sampling.temperature or 0) > 1:
            raise InputError("Anthropic takes a temperature from 0 to 1. Lower it.")
        budget = mapping(params.get("thinking")).get("budget_tokens")
        if isinstance(budget, int) and budget >= sampling.max_tokens:
            raise InputError(f"Thinking spends max_tokens, so raise that above {budget}.")

    async def close(self) -> None:
        await super().close()
        if self._with_other_login:
            await self._with_other_login.close()

    def _endpoint_for(self, workarounds: Workarounds) -> Endpoint:
        return ("other_login" in workarounds and self._with_other_login) or self.endpoint

    def _outgoing(self, request: Request, workarounds: Workarounds, stream: bool) -> Outgoing:
        if self._is_new:
            request = without_default_temperature(request)
        body, url = _body(request, "thinking_budget" in workarounds), self._url
        if request.cache_marks:
            cache_marks.mark_anthropic(body, request)
        if stream:
            body["stream"] = True
        if self._vertex:
            model = quote(body.pop("model"), safe="@")
            verb = "streamRawPredict" if stream else "rawPredict"
            url = self._vertex.url(f"/publishers/anthropic/models/{model}:{verb}")
            version = self._version if self._is_new else _OLD_VERSION_ON_VERTEX
            body.setdefault("anthropic_version", version)
        assemble = streams.message if stream else None
        return Outgoing("/messages", url, body, anthropic_messages.read, assemble)

    def _settings(self, body: Json) -> set[str]:
        return body.keys() - ("model", "messages")

    def _remedies(self, request: Request, error: ProviderError) -> list[Workaround]:
        if error.status == 401 and self._with_other_login and not _KEY_WAS_READ.search(error.words):
            return ["other_login"]
        sampling = request.sampling
        thinks = sampling.reasoning_effort in _THINKING_BUDGETS
        refused = error.status == 400 and _NO_EFFORT.search(error.words)
        # An error about the temperature may mention adaptive thinking.
        if thinks and refused and not error.rejects("temperature"):
            return ["thinking_budget"] if sampling.max_tokens > _LEAST_BUDGET else []
        return []


def _bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"}


def _api_key(key: str) -> dict[str, str]:
    return {"x-api-key": key}


def _body(request: Request, with_budget: bool) -> Json:
    sampling = request.sampling
    body: Json = {
        "model": request.model,
        "messages": anthropic_messages.messages(request),
        "max_tokens": sampling.max_tokens,
        **sampling_fields(sampling, "stop_sequences"),
        **(sampling.params or {}),
    }
    if system := [turn["content"] for turn in request.messages if turn["role"] in SYSTEM_ROLES]:
        body["system"] = "\n\n".join(system)
    output: Json = {}
    if sampling.output_schema is not None:
        schema = anthropic_schema(sampling.output_schema)
        output["format"] = {"type": "json_schema", "schema": schema}
    if (effort := sampling.reasoning_effort) == "none":
        body.setdefault("thinking", {"type": "disabled"})
    elif effort and with_budget:  # a quarter of the cap is left for the answer
        budget = max(_LEAST_BUDGET, min(_THINKING_BUDGETS[effort], sampling.max_tokens * 3 // 4))
        body.setdefault("thinking", {"type": "enabled", "budget_tokens": budget})
    elif effort:
        body.setdefault("thinking", {"type": "adaptive"})
        output["effort"] = effort
    if output:
        body["output_config"] = mapping(body.get("output_config")) | output
    if sampling.functions:
        tools = sent_functions(request)
        for tool in tools:
            tool["input_schema"] = tool.pop("parameters")
        add_tools(body, tools, request)
    return body
