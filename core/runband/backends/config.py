"""Loads and validates `runband.yaml`, the operator's file of backends and webhooks."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator

from runband.backends.credentials import is_variable_name
from runband.backends.functions import GivenFunctions
from runband.backends.key_settings import key_paths
from runband.backends.kinds import (
    ApiConfig,
    BackendConfig,
    HfConfig,
    Positive,
    SimConfig,
    validate_by_kind,
    with_kind,
)
from runband.backends.urls import NOT_A_URL, is_url
from runband.documents.loading import load_document, validate
from runband.errors import InputError
from runband.schema import Number, Section


class Webhook(Section):
    url_env: str
    secret_env: str | None = None

    @field_validator("url_env", "secret_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        if name is not None and not is_variable_name(name):
            raise ValueError("must be the name of an environment variable, such as TEAM_HOOK.")
        return name


class ProjectLimits(Section):
    usd_per_month: Annotated[Number, Field(ge=0)] | None = None


class Config(Section):
    backends: dict[str, Annotated[BackendConfig, BeforeValidator(validate_by_kind)]] = Field(
        default_factory=dict
    )
    webhooks: dict[str, Webhook] = Field(default_factory=dict)
    projects: dict[str, ProjectLimits] = Field(default_factory=dict)
    retention_days: Positive | None = None
    public_url: str | None = None
    _functions: GivenFunctions | None = PrivateAttr(None)

    @property
    def functions(self) -> GivenFunctions:
        """The functions that this process's jobs gave as models. No file can name any."""
        return self._functions or GivenFunctions()

    def with_functions(self, functions: GivenFunctions) -> Self:
        copy = self.model_copy()
        copy._functions = functions
        return copy

    @field_validator("public_url")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not is_url(url):
            raise ValueError(NOT_A_URL)
        if "@" in urlsplit(url).netloc or "?" in url or "#" in url:
            raise ValueError("goes into messages, so it may have no password, query or fragment.")
        return url.rstrip("/")

    @field_validator("backends", mode="before")
    @classmethod
    def _fill_in_kinds(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return {} if given is None else given
        return {name: with_kind(name, entry) for name, entry in given.items()}


def load_config(path: Path | None = None) -> Config:
    """Load the file at `path`, else at RUNBAND_CONFIG, else ./runband.yaml if there is one."""
    if path is None and (named := os.environ.get("RUNBAND_CONFIG")):
        path = Path(named).expanduser()
        if not path.exists():
            raise InputError(f"RUNBAND_CONFIG names {path}, which does not exist.")
    elif path is None:
        path = Path("runband.yaml")
        if not path.exists():
            return Config()
    config = validate(Config, load_document(path), str(path))
    backends = dict(config.backends)
    for name, entry in backends.items():
        if isinstance(entry, SimConfig | HfConfig) and entry.path is not None:
            folder = (path.parent / entry.path.expanduser()).resolve()
            backends[name] = entry.model_copy(update={"path": folder})
        elif isinstance(entry, ApiConfig):
            paths = key_paths(path.parent, entry.api_key_file, entry.api_key_command)
            backends[name] = entry.model_copy(update=paths)
    return config.model_copy(update={"backends": backends})
