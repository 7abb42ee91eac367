"""Runs a model's forward pass with our attention, through transformers' attention interface."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from runband.backends.hf.loading import usual_attention

NAME = "runband"


class MaskRule(NamedTuple):
    """The model's own test of which positions a position may see: causal, sliding, chunked…"""

    allows: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


class AttentionInputs(NamedTuple):
    """What a layer hands to its attention. The first three are [1, heads, tokens, width]."""

    query: Tensor
    key: Tensor
    value: Tensor
    rule: MaskRule
    scaling: float | None
    softcap: float | None
    sinks: Tensor | None


Attend = Callable[[AttentionInputs], Tensor]
"""Returns [1, tokens, heads, width]."""

_attend: ContextVar[Attend] = ContextVar("attend")


def forward(model: Any, ids: Tensor, positions: Tensor, wanted: Tensor, attend: Attend) -> Tensor:
    """Run one unpadded row of tokens through the model. Returns the logits at `wanted`."""
    _set_text_attention(model, NAME)
    token = _attend.set(attend)
    try:
        logits: Tensor = model(
            input_ids=ids[None],
            position_ids=positions[None],
            # Without a mask, the library would take each jump in position for a new text.
            attention_mask=torch.ones_like(ids)[None],
            logits_to_keep=wanted,
            use_cache=False,
        ).logits
    finally:
        _attend.reset(token)
        _set_text_attention(model, usual_attention(model.config))
    return logits[0]


def _set_text_attention(model: Any, name: str | None) -> None:
    """Set the language model's attention. A vision encoder beside it keeps its own."""
    config, text = model.config, model.config.get_text_config(decoder=True)
    part = next((part for part in config.sub_configs if getattr(config, part) is text), "")
    model.set_attn_implementation({part: name})


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: MaskRule,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **unused: Any,
) -> tuple[Tensor, None]:
    given = AttentionInputs(query, key, value, attention_mask, scaling, softcap, s_aux)
    return _attend.get()(given), None


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, lambda mask_function, **_: MaskRule(mask_function))
