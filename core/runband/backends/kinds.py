"""The settings and capabilities of each kind of backend."""

import re
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from runband.backends.base import Capabilities
from runband.backends.credentials import is_variable_name
from runband.backends.key_settings import KEY_SETTINGS, with_key_source
from runband.backends.prices import Dollars, Price
from runband.backends.urls import NOT_A_URL, is_url
from runband.calls import Purpose
from runband.errors import suggest
from runband.schema import Count, Section, TextList, key_error

Positive = Annotated[float, Field(gt=0)]

BUILT_IN = ("openai", "anthropic", "sim", "python", "hf")
GEMINI = {"kind": "openai", "base_url": "https://generativelanguage.googleapis.com/v1beta/openai"}
PLUGIN_GROUP = "runband.backends"

_OF_AN_APPLICATION = Capabilities(
    output=True,
    functions=True,
    reasoning_effort=True,
    purposes=("generation", "embedding", "reward"),
)


class BaseBackendConfig(Section):
    """The settings of every backend. Class variables hold what is true of the whole kind."""

    concurrency: int | None = Field(None, ge=1)
    prices: dict[str, Price] = Field(default_factory=dict)
    revision: Annotated[str, BeforeValidator(str)] = ""

    capabilities: ClassVar[Capabilities] = Capabilities()
    default_concurrency: ClassVar[int] = 256
    queue: ClassVar[str] = "sim"
    """The workers' queue for its jobs. Calls on any queue but `sim` count against a quota."""


class ReplayConfig(BaseBackendConfig):
    """The built-in `replay`, which a config file cannot name."""

    kind: Literal["replay"] = "replay"

    capabilities = Capabilities(recorded=True, output=True, functions=True, reasoning_effort=True)


class SimConfig(BaseBackendConfig):
    kind: Literal["sim"]
    path: Path | None = None

    capabilities = Capabilities(simulated=True)


class HfConfig(BaseBackendConfig):
    kind: Literal["hf"]
    models: TextList = Field(default_factory=list)
    """The models that a server may run."""
    path: Path | None = None
    usd_per_hour: Dollars | None = None
    device: Annotated[str, Field(pattern=r"^(cpu|mps|cuda(:\d+)?)$")] | None = None
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    batch: Count | None = None

    capabilities = Capabilities(
        logprobs=True, first_token=True, purposes=get_args(Purpose), continues=True
    )
    default_concurrency = 512
    queue = "gpu"


class MeteredConfig(BaseBackendConfig):
    rpm: Positive | None = None
    tpm: Positive | None = None
    timeout: Positive = 600

    default_concurrency = 16
    queue = "api"

    @model_validator(mode="before")
    @classmethod
    def _check_without_quoting(cls, given: Any) -> Any:
        """Check URLs and variables' names without quoting them, as one may hold an API key."""
        if not isinstance(given, Mapping):
            return given
        for key in ("base_url", "url"):
            if given.get(key) is not None and not is_url(given[key]):
                raise key_error(key, NOT_A_URL)
        headers = given.get("headers_env", {})
        if not isinstance(headers, Mapping) or not all(
            re.fullmatch(r"[\w-]+", str(header), re.ASCII) for header in headers
        ):
            raise key_error("headers_env", "must map each header's name to a variable's name.")
        names = {f"headers_env.{header}": name for header, name in headers.items()}
        for key, name in {"api_key_env": given.get("api_key_env"), **names}.items():
            if name is not None and not is_variable_name(name):
                raise key_error(
                    key,
                    "must be the name of an environment variable, such as LAB_KEY. "
                    "The key itself goes in that variable.",
                )
        return given


class PythonConfig(MeteredConfig):
    kind: Literal["python"]

    capabilities = _OF_AN_APPLICATION
    default_concurrency = 8


class ApiConfig(MeteredConfig):
    base_url: str | None = Field(None, repr=False)
    api_key_env: str | None = None
    api_key_file: Path | None = Field(None, repr=False)
    api_key_command: tuple[str, ...] | None = Field(None, repr=False)
    """A program and its arguments, which run without a shell."""
    stream: bool | None = None
    """By default, only a call whose `max_tokens` is over 4,096 is streamed."""

    default_concurrency = 64
    vendor_concurrency: ClassVar[int] = 200
    vendor_url: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _check_key_source(cls, given: Any) -> Any:
        return with_key_source(given) if isinstance(given, Mapping) else given


class OpenAIConfig(ApiConfig):
    kind: Literal["openai"]
    api: Literal["chat", "responses", "completions"] | None = None
    """By default chat; at OpenAI itself, Responses where chat cannot serve."""

    capabilities = Capabilities(
        logprobs=True,
        batch=True,
        functions=True,
        reasoning_effort=True,
        purposes=("generation", "embedding"),
    )
    vendor_url = "https://api.openai.com/v1"


class AnthropicConfig(ApiConfig):
    kind: Literal["anthropic"]
    # The newest version that still takes temperature and top_p.
    api_version: Annotated[str, BeforeValidator(str), Field(pattern=r"^\d{4}-\d\d-\d\d$")] = (
        "2023-06-01"
    )

    capabilities = Capabilities(batch=True, functions=True, reasoning_effort=True)
    vendor_url = "https://api.anthropic.com"


class HttpConfig(MeteredConfig):
    kind: Literal["http"]
    url: str = Field(repr=False)
    body: dict[str, JsonValue]
    reply: str | None = None
    usage: str = "usage"
    headers_env: dict[str, str] = Field(default_factory=dict)

    capabilities = _OF_AN_APPLICATION


class PluginConfig(MeteredConfig):
    kind: str
    options: dict[str, JsonValue] = Field(default_factory=dict, repr=False)

    # A reply without the probabilities that were asked for is then an error.
    capabilities = Capabilities(logprobs=True, output=True, functions=True, reasoning_effort=True)


BackendConfig = (
    OpenAIConfig | AnthropicConfig | HttpConfig | HfConfig | SimConfig | PythonConfig | PluginConfig
)

KINDS: dict[str, type[BackendConfig]] = {
    "openai": OpenAIConfig,
    "anthropic": AnthropicConfig,
    "http": HttpConfig,
    "hf": HfConfig,
    "sim": SimConfig,
    "python": PythonConfig,
}


def validate_by_kind(entry: Any) -> Any:
    """Validate with the class of the entry's kind, as a union would garble the errors' paths."""
    if isinstance(entry, BaseBackendConfig):
        return entry
    return KINDS.get(entry["kind"], PluginConfig).model_validate(entry)


def with_gemini_defaults(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    """The built-in `gemini`'s settings. Its key goes to no URL that a file gives."""
    if entry.get("kind", "openai") != "openai" or entry.get("base_url"):
        return {"kind": "openai", **entry}
    has_key = any(entry.get(setting) for setting in KEY_SETTINGS)
    return {**entry, **GEMINI} | ({} if has_key else {"api_key_env": "GEMINI_API_KEY"})


def with_kind(name: object, entry: Any) -> Any:
    """Check a backend's name and kind, and fill in the kind of a built-in."""
    if not isinstance(name, str) or not re.fullmatch(r"[\w.-]+", name):
        raise key_error(name, "a backend's name is text of letters, digits, '.', '_' and '-'.")
    if name == "replay":
        raise key_error(name, "that name is built in, and has no settings. Choose another.")
    if isinstance(entry, BaseBackendConfig):
        return entry
    if not isinstance(entry, Mapping):
        raise key_error(name, "must be a mapping, such as {kind: openai, base_url: URL}.")
    if name == "gemini":
        entry = with_gemini_defaults(entry)
    kind = entry.get("kind", name if name in BUILT_IN else None)
    offered = [known for known in KINDS if known != "python"]
    if not isinstance(kind, str) or kind not in KINDS:
        offered += sorted(entry_points(group=PLUGIN_GROUP).names)
    if kind is None:
        raise key_error(f"{name}.kind", f"is required. Use one of: {', '.join(offered)}.")
    if kind not in [*KINDS, *offered]:
        raise key_error(f"{name}.kind", f"unknown kind. {suggest(kind, offered)}")
    if (kind == "python") != (name == "python"):
        raise key_error(f"{name}.kind", "only the backend named 'python' is of kind 'python'.")
    section = KINDS.get(kind, PluginConfig)
    typos = entry.keys() - section.model_fields.keys()  # the section suggests what was meant
    if issubclass(section, ApiConfig) and name != kind and not entry.get("base_url") and not typos:
        raise key_error(f"{name}.base_url", f"is required, as in {section.vendor_url}")
    return {**entry, "kind": kind}
