"""Validates a job's model name and sampling settings for a local model, without torch."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from runband.backends.kinds import HfConfig
from runband.backends.scoring import STEP_SEPARATOR
from runband.calls import Purpose, Sampling
from runband.documents.loading import validate
from runband.errors import InputError
from runband.schema import Number, Section, Whole
from runband.text import excerpt

_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
# transformers reads these as options of its own, and not as variables for the template.
_NOT_VARIABLES = frozenset(
    {"add_generation_prompt", "chat_template", "continue_final_message", "messages", "tokenize"}
)


class LocalParams(Section):
    top_k: Whole | None = None
    min_p: Annotated[Number, Field(ge=0, le=1)] | None = None
    repetition_penalty: Annotated[Number, Field(gt=0)] | None = None
    chat_template_kwargs: dict[str, Any] = Field(default_factory=dict)


class RewardParams(Section):
    step_separator: str = STEP_SEPARATOR
    label: Annotated[str, BeforeValidator(str)] | None = None
    """The label of a good solution. By default, the last of at most two."""


def reward_params_of(sampling: Sampling) -> RewardParams:
    return validate(RewardParams, sampling.params or {}, "params")


def check_scoring_params(sampling: Sampling, purpose: Purpose) -> None:
    if purpose == "reward":
        reward_params_of(sampling)
    elif sampling.params:
        raise InputError(f"a local model takes no params for {purpose}. Remove them.")


def params_of(sampling: Sampling) -> LocalParams:
    """Validate a call's `params`. Raises `InputError` for a setting that cannot be honoured."""
    if sampling.output_schema is not None:
        raise InputError(
            "a local model cannot be held to an output_schema. Remove it, or serve the model "
            "with vLLM and use a backend of kind 'openai'."
        )
    params = validate(LocalParams, sampling.params or {}, "params")
    for name in params.chat_template_kwargs:
        if name in _NOT_VARIABLES or not name.isidentifier():
            raise InputError(f"params.chat_template_kwargs cannot set {excerpt(name)}. Remove it.")
    return params


def source_of(model: str, config: HfConfig) -> str | Path:
    """The model's name on the hub, or its folder."""
    if not _NAME.fullmatch(model):
        raise InputError(
            f"{excerpt(model)} is not a model's name, such as HuggingFaceTB/SmolLM2-135M-Instruct. "
            "For models in a folder, give a backend of kind 'hf' a 'path' in runband.yaml."
        )
    return config.path / model if config.path else model
