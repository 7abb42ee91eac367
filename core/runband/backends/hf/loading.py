"""Loads a model onto the best device, from the hub or a folder, and runs none of its own code."""

import gc
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers

from runband.backends.hf import memory
from runband.backends.hf.device import device_lock
from runband.backends.kinds import HfConfig
from runband.errors import InputError

T = TypeVar("T")

# A config can name an attention kernel to download, which is remote code too.
_SAFELY: dict[str, Any] = {"trust_remote_code": False, "attn_implementation": None}


def load(source: str | Path, backend: HfConfig) -> tuple[Any, Any]:
    """Load a causal model with its tokenizer or, if it takes images, its processor."""
    config = load_config(source)
    if config.is_encoder_decoder:
        raise InputError("it is an encoder-decoder model, and only causal ones are supported.")
    if classifier_kind(config):
        raise InputError("it is a classifier. To use it as a verifier, set 'trained: true' there.")
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        vision = transformers.AutoModelForImageTextToText
        return load_as(vision, source, backend, transformers.AutoProcessor)
    return load_as(transformers.AutoModelForCausalLM, source, backend)


def load_config(source: str | Path) -> Any:
    if isinstance(source, Path) and not (source / "config.json").is_file():
        raise InputError(f"the backend's folder has no {source.name}/config.json.")
    transformers.utils.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    return transformers.AutoConfig.from_pretrained(source, **_SAFELY)


def load_as(
    kind: Any,
    source: str | Path,
    backend: HfConfig,
    reader: Any = transformers.AutoTokenizer,
    unused: str | tuple[str, ...] = (),
) -> tuple[Any, Any]:
    """Load with those Auto classes. Only weights whose names start with `unused` may be missing."""
    device = torch.device(backend.device or _best_device())
    safely = _SAFELY | {"attn_implementation": usual_attention(load_config(source))}
    processor = reader.from_pretrained(source, trust_remote_code=False)
    dtype = getattr(torch, backend.dtype or _best_dtype(device))
    model, report = kind.from_pretrained(source, dtype=dtype, output_loading_info=True, **safely)
    # transformers would fill missing weights with random numbers.
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith(unused)):
        raise InputError(f"its files lack {len(missing)} of its weights, such as {missing[0]}.")
    return model.to(device).eval(), processor


def usual_attention(config: Any) -> str | None:
    """The attention with which a model is loaded. None leaves the choice to transformers."""
    # In some releases, the default attention ignores a cap on its scores.
    capped = getattr(config.get_text_config(decoder=True), "attn_logit_softcapping", None)
    return "eager" if capped else None


def classifier_kind(config: Any) -> str | None:
    """`Sequence` or `Token`, if the checkpoint was saved as such a classifier."""
    found = re.search(r"For(Sequence|Token)Classification\b", " ".join(config.architectures or ()))
    return found[1] if found else None


def context_of(model: Any) -> int:
    config = model.config.get_text_config(decoder=True)
    positions = getattr(config, "max_position_embeddings", None)
    return int(positions or getattr(config, "max_seq_len", sys.maxsize))


def version_of(model: Any) -> str:
    return f"{Path(model.name_or_path).name} {str(model.dtype).removeprefix('torch.')}"


def with_room(load: Callable[[], T], make_room: Callable[[], bool]) -> T:
    """Load something. When memory runs out, try again for as long as `make_room` frees some."""
    while True:
        try:
            with device_lock:
                return load()
        except Exception as error:
            if not (memory.exhausted(error) and make_room()):
                raise
        gc.collect()  # what was loaded so far
        memory.reclaim()


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _best_dtype(device: torch.device) -> str:
    old_card = device.type == "cuda" and torch.cuda.get_device_capability(device) < (8, 0)
    return "float32" if device.type == "cpu" or old_card else "bfloat16"
