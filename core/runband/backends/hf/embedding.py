"""Embeds texts with a checkpoint in the layout of sentence-transformers, as its files say."""

import json
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, Self

import torch
import transformers
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError
from safetensors.torch import load_file
from torch import Tensor, nn

from runband.backends.hf.loading import context_of, load_as
from runband.backends.hf.scoring import Row, Scorer
from runband.backends.hf.settings import source_of
from runband.backends.kinds import HfConfig
from runband.backends.scoring import embedding_reply
from runband.calls import Failure, Fault, Reply, Request, Usage
from runband.errors import InputError

Layer = Callable[[Tensor], Tensor]


def _weighted_mean(tokens: Tensor) -> Tensor:
    weights = torch.arange(1, len(tokens) + 1).to(tokens)
    return weights @ tokens / weights.sum()


_POOLINGS: dict[str, tuple[str, Layer]] = {
    "cls": ("cls_token", lambda tokens: tokens[0]),
    "max": ("max_tokens", lambda tokens: tokens.amax(0)),
    "mean": ("mean_tokens", lambda tokens: tokens.mean(0)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda t: t.sum(0) / len(t) ** 0.5),
    "weightedmean": ("weightedmean_tokens", _weighted_mean),
    "lasttoken": ("lasttoken", lambda tokens: tokens[-1]),
}
"""Each pooling's name in older checkpoints, and its function of one text's token vectors."""
_ACTIVATIONS = {"Identity": nn.Identity(), "Tanh": nn.Tanh()}


class EmbeddingScorer(Scorer):
    def __init__(
        self, model: Any, tokenizer: Any, layers: list[Layer], settings: dict[str, Any]
    ) -> None:
        super().__init__(model, tokenizer)
        self._layers, self._lower_case = layers, settings.get("do_lower_case")
        longest = settings.get("max_seq_length") or tokenizer.model_max_length
        self._longest = min(longest, context_of(model))

    @classmethod
    def load(cls, name: str, backend: HfConfig) -> Self:
        source = source_of(name, backend)
        model, tokenizer = load_as(transformers.AutoModel, source, backend, unused="pooler.")
        modules = _settings(source, "modules.json") or []
        layers = [_layer(source, module, model.device) for module in modules[1:]]
        settings = _settings(source, "sentence_bert_config.json") or {}
        return cls(model, tokenizer, layers or [_pooling({})], settings)

    def rows(self, request: Request) -> list[Row]:
        texts = [turn["content"] for turn in request.messages]
        texts = [text.lower() for text in texts] if self._lower_case else texts
        cut = {"truncation": True, "max_length": self._longest}
        rows = [Row(dict(self.tokenizer(text, **cut))) for text in texts]
        if not all(rows):
            raise Failure(Fault.PERMANENT, "a text to embed is empty.")
        return rows

    def forward(self, rows: list[Row], inputs: dict[str, Tensor]) -> list[Tensor]:
        states, vectors = self.model(**inputs).last_hidden_state, []
        for tokens, row in zip(states, rows, strict=True):
            vector = tokens[: len(row)].float()
            for layer in self._layers:
                vector = layer(vector)
            vectors.append(vector)
        return vectors

    def reply(self, request: Request, rows: list[Row]) -> Reply:
        vectors = [row.result for row in rows]
        return embedding_reply(request, vectors, Usage(sum(map(len, rows)), 0))


def _layer(source: str | Path, module: dict[str, Any], device: torch.device) -> Layer:
    kind, folder = module["type"].rpartition(".")[2], PurePosixPath(module["path"])
    if kind == "Normalize":
        return lambda vector: nn.functional.normalize(vector, dim=0)
    settings = _settings(source, str(folder / "config.json"))
    if kind == "Pooling" and settings is not None:
        return _pooling(settings)
    if kind == "Dense" and settings:
        activation = _ACTIVATIONS.get(settings.get("activation_function", "").rpartition(".")[2])
        file = _file(source, str(folder / "model.safetensors"))
        if activation and file:
            weights = {name: each.to(device).float() for name, each in load_file(file).items()}
            weight, bias = weights["linear.weight"], weights.get("linear.bias")
            return lambda vector: activation(nn.functional.linear(vector, weight, bias))
    raise InputError(
        f"its {kind} module cannot be run here. Serve the model, and use a backend of kind openai."
    )


def _pooling(settings: dict[str, Any]) -> Layer:
    older = [name for name, (key, _) in _POOLINGS.items() if settings.get(f"pooling_mode_{key}")]
    modes = settings.get("pooling_mode") or older or "mean"
    poolings = [_POOLINGS[mode][1] for mode in ([modes] if isinstance(modes, str) else modes)]
    return lambda tokens: torch.cat([pooling(tokens) for pooling in poolings])


def _settings(source: str | Path, name: str) -> Any:
    file = _file(source, name)
    return json.loads(file.read_bytes()) if file else None


def _file(source: str | Path, name: str) -> Path | None:
    """A checkpoint's file, or None if it is known to have none."""
    if isinstance(source, Path):
        return source / name if (source / name).is_file() else None
    try:
        return Path(hf_hub_download(source, name))
    except EntryNotFoundError:
        if try_to_load_from_cache(source, name) is None:  # the hub could not be asked
            raise
        return None
