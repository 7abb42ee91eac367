"""Resolves a job's model names to backends, with their limits, prices and identities."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from runband.backends.address import resolve_address
from runband.backends.base import Backend, Capabilities, ScoringBackend
from runband.backends.body import CARRY_MESSAGES, BodyTemplate
from runband.backends.config import Config
from runband.backends.credentials import without_credentials
from runband.backends.functions import GivenFunctions, check_name
from runband.backends.hf.device import LocalBackend
from runband.backends.hf.settings import source_of
from runband.backends.kinds import (
    BUILT_IN,
    KINDS,
    AnthropicConfig,
    BackendConfig,
    HfConfig,
    HttpConfig,
    OpenAIConfig,
    PluginConfig,
    PythonConfig,
    ReplayConfig,
    SimConfig,
    with_gemini_defaults,
)
from runband.backends.plugins import PluginBackend
from runband.backends.prices import Price, published_price
from runband.backends.python import PythonBackend
from runband.backends.replay import ReplayBackend
from runband.backends.sim import Simulator
from runband.calls import Limits, Purpose, Sampling
from runband.errors import InputError, suggest
from runband.text import digest, excerpt


@dataclass(frozen=True)
class Model:
    """What is known of a `BACKEND/MODEL` name before any call is made."""

    name: str
    backend: str
    kind: str
    model: str
    capabilities: Capabilities
    queue: str
    metered: bool
    """Whether its calls count against a quota."""
    concurrency: int
    limits: Limits = field(hash=False)
    identity: str
    """A hash of all that decides its replies, the request aside."""
    columns: frozenset[str] | None
    """The columns of a row that the backend itself reads. None means any."""
    reads_messages: bool = True
    """False for an `http` backend whose body holds nothing of the prompt."""
    usd_per_hour: float | None = None
    """The price of its device's time, which only a call's usage can turn into a cost."""


class Catalog:
    """The built-in and configured backends, each of which is made when it is first used."""

    def __init__(self, config: Config) -> None:
        built_in = {name: KINDS[name].model_validate({"kind": name}) for name in BUILT_IN}
        self.configs: Mapping[str, BackendConfig | ReplayConfig] = {
            **built_in,
            "gemini": OpenAIConfig.model_validate(with_gemini_defaults({})),
            **config.backends,
            "replay": ReplayConfig(),
        }
        self._functions = config.functions
        self._backends: dict[str, Backend] = {}

    def resolve(self, name: str) -> Model:
        """Look up `BACKEND/MODEL`, reading no API key. Raises `InputError` for a bad name."""
        backend, _, model = name.partition("/")
        if not backend or not model:
            raise InputError(
                f"The model {excerpt(name)} must be BACKEND/MODEL, such as openai/gpt-6-luna "
                f"or sim/water. The backends are: {', '.join(self.configs)}."
            )
        if backend not in self.configs:
            raise InputError(
                f"There is no backend named {excerpt(backend)}. {suggest(backend, self.configs)} "
                "Other backends are named in runband.yaml."
            )
        config = self.configs[backend]
        concurrency, capabilities = config.default_concurrency, config.capabilities
        columns: frozenset[str] | None = frozenset()
        reads_messages = True
        # The identity is stored with cached replies, so what goes into it must never change.
        revision: str | None = config.revision
        source: list[Any] = []
        match config:
            case ReplayConfig():
                revision, columns = None, frozenset({model, model.partition(".")[0]})
            case SimConfig():
                source = [cast(Simulator, self._backend(backend)).world_digest(model)]
            case PythonConfig():
                check_name(model)
                given = self._functions.get(model)
                source = [given.source] if given and given.source else []
            case HfConfig():
                source = [str(source_of(model, config)), config.dtype]
            case PluginConfig():
                source, columns = [config.options], None
            case HttpConfig():
                source = [without_credentials(config.url), config.body, config.reply, config.usage]
                body = BodyTemplate(backend, config.body)
                columns = body.columns
                reads_messages = bool(body.variables & CARRY_MESSAGES)
            case _:
                address = resolve_address(backend, config)
                source = [without_credentials(address.url(""))]
                if isinstance(config, OpenAIConfig) and config.api:
                    source.append(config.api)
                    if config.api == "completions":
                        purposes = (*capabilities.purposes, "likelihood")
                        capabilities = capabilities._replace(purposes=purposes, continues=True)
                concurrency = config.vendor_concurrency if address.at_vendor else concurrency
        quotas = {"requests": getattr(config, "rpm", None), "tokens": getattr(config, "tpm", None)}
        return Model(
            name=name,
            backend=backend,
            kind=config.kind,
            model=model,
            capabilities=capabilities,
            queue=config.queue,
            metered=config.queue != "sim",
            concurrency=config.concurrency or concurrency,
            limits={unit: quota for unit, quota in quotas.items() if quota},
            identity=digest([config.kind, model, revision, *source]).hex(),
            columns=columns,
            reads_messages=reads_messages,
            usd_per_hour=getattr(config, "usd_per_hour", None),
        )

    def price(self, model: Model) -> Price | None:
        """The configured price, else the vendor's list price, else None."""
        return self.configs[model.backend].prices.get(model.model) or self._published(model)

    def check(self, model: Model, sampling: Sampling, purpose: Purpose = "generation") -> None:
        """Raise `InputError` for whatever would make every call fail. Makes no call."""
        for setting in ("functions", "reasoning_effort"):
            if getattr(sampling, setting) and not getattr(model.capabilities, setting):
                raise InputError(
                    f"{model.name} cannot be given {setting}, as its backend is of kind "
                    f"'{model.kind}'. Remove {setting}, or use another model."
                )
        if purpose == "generation":
            self.open(model).check(model.model, sampling)
        else:
            cast(ScoringBackend, self.open(model)).check_scoring(model.model, sampling, purpose)
        if model.model in self.configs[model.backend].prices:
            return
        for name, value in (sampling.params or {}).items():
            if self._published(model, {name: value}) != self._published(model):
                raise InputError(
                    f"params.{name} changes what {model.name} costs. Give that price in "
                    f"runband.yaml, under backends.{model.backend}.prices."
                )

    def check_served(self, model: Model) -> None:
        """Raise `InputError` for a model that a server must not run for a client."""
        if model.kind == "python":
            raise InputError(
                f"{model.name} would run code on the server. Run the job without a server, or "
                "put the function behind an 'http' backend."
            )
        config = self.configs[model.backend]
        if isinstance(config, HfConfig) and model.model not in config.models:
            listed = suggest(model.model, config.models) if config.models else "There are none."
            raise InputError(
                f"{model.name}: a server runs only the models that its operator lists under "
                f"backends.{model.backend}.models in runband.yaml. {listed}"
            )

    def open(self, model: Model) -> Backend:
        """The backend that answers for a model. All its models share it until `close`."""
        return self._backend(model.backend)

    async def close(self) -> None:
        while self._backends:
            await self._backends.popitem()[1].close()

    def _published(self, model: Model, params: Mapping[str, Any] | None = None) -> Price | None:
        """The vendor's list price, if the backend is at a vendor whose prices are known."""
        config = self.configs[model.backend]
        if not isinstance(config, OpenAIConfig | AnthropicConfig):
            return None
        url = without_credentials(resolve_address(model.backend, config).base_url)
        return published_price(url, model.model, params)

    def _backend(self, name: str) -> Backend:
        if name not in self._backends:
            self._backends[name] = _build(name, self.configs[name], self._functions)
        return self._backends[name]


def _build(name: str, config: BackendConfig | ReplayConfig, functions: GivenFunctions) -> Backend:
    """Make a backend, opening no connection. Those that need aiohttp are slow to import."""
    match config:
        case OpenAIConfig():
            from runband.backends.openai import OpenAIBackend

            return OpenAIBackend(resolve_address(name, config), config)
        case AnthropicConfig():
            from runband.backends.anthropic import AnthropicBackend

            return AnthropicBackend(resolve_address(name, config), config)
        case HttpConfig():
            from runband.backends.http import HttpBackend

            return HttpBackend(name, config)
        case HfConfig():
            return LocalBackend(config)
        case PluginConfig():
            return PluginBackend(config)
        case PythonConfig():
            return PythonBackend(config.timeout, functions)
        case SimConfig():
            return Simulator(config.path)
        case ReplayConfig():
            return ReplayBackend()
