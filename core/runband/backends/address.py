"""Resolves the base URL of an `openai` or `anthropic` backend, and which API key may go there."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from runband.backends.credentials import read_api_key
from runband.backends.kinds import AnthropicConfig, OpenAIConfig
from runband.backends.urls import NOT_A_URL, is_url
from runband.errors import InputError

_AZURE_OPENAI = (
    ".openai.azure.com",
    ".cognitiveservices.azure.com",
    ".ai.azure.com",
    ".azure-api.net",
    ".openai.azure.us",
    ".openai.azure.cn",
)


@dataclass(frozen=True)
class Address:
    backend: str
    base_url: str = field(repr=False)
    at_vendor: bool
    api_key_env: str | None
    key_source: Path | tuple[str, ...] | None = field(default=None, repr=False)
    """The file or the command that gives a key which expires."""

    @property
    def is_azure(self) -> bool:
        """Whether it is Azure OpenAI, and not just any server that runs in Azure."""
        parts = urlsplit(self.base_url)
        return (parts.hostname or "").endswith(
            _AZURE_OPENAI
        ) or "/openai/deployments/" in parts.path

    def url(self, route: str) -> str:
        """The URL of a route, which goes before the query, where Azure has its version."""
        parts = urlsplit(self.base_url)
        path = parts.path.rstrip("/")
        if route:  # people often write the whole URL of a call
            path = path.removesuffix("/chat/completions").removesuffix(route)
        return parts._replace(path=path + route).geturl()

    def api_key(self) -> str:
        return read_api_key(self.api_key_env, self.backend) if self.api_key_env else ""


def resolve_address(backend: str, config: OpenAIConfig | AnthropicConfig) -> Address:
    """Take the base URL from the config, else from the vendor's variable, else the vendor's own."""
    usual_url, usual_key = f"{config.kind.upper()}_BASE_URL", f"{config.kind.upper()}_API_KEY"
    url = config.base_url or os.environ.get(usual_url, "").strip() or config.vendor_url
    if not is_url(url):
        raise InputError(f"{usual_url} {NOT_A_URL}")
    at_vendor = urlsplit(url)[:2] == urlsplit(config.vendor_url)[:2]
    if source := config.api_key_file or config.api_key_command:
        return Address(backend, url, at_vendor, None, source)
    # The vendor's two variables go together, as in its own client. A URL in a file gets no key
    # that the file does not name.
    paired = not config.base_url and bool(os.environ.get(usual_key, "").strip())
    variable = config.api_key_env or (usual_key if at_vendor or paired else None)
    return Address(backend, url, at_vendor, variable)
