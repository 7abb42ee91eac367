"""Probes rerun a trial with one thing changed, beside a control with nothing changed."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import PlainValidator, SerializeAsAny, WithJsonSchema

from runband.errors import suggest
from runband.probes.base import Probe
from runband.schema import key_error
from runband.text import excerpt

PROBES = {
    "faithfulness": "runband.probes.faithfulness:Faithfulness",
    "hint": "runband.probes.hint:Hint",
    "distractor": "runband.probes.distractor:Distractor",
    "always_a": "runband.probes.always_a:AlwaysA",
}
"""Each is imported on first use, since its patterns compile slowly.

This is no `Registry`, which takes plug-ins: a report must know how to read each probe's marks.
"""


def parse_probe(given: Any) -> Probe:
    if isinstance(given, Probe):
        return given
    written = given if isinstance(given, Mapping) else {"probe": given}
    if "probe" not in written:
        raise key_error("probe", f"is required. Use one of: {', '.join(PROBES)}.")
    if not isinstance(name := written["probe"], str) or name not in PROBES:
        raise ValueError(f"there is no probe {excerpt(name)}. {suggest(name, PROBES)}")
    kind: type[Probe] = resolve_name(PROBES[name])
    return kind.model_validate(written)


_NAME = {"enum": list(PROBES)}
_WITH_OPTIONS = {"type": "object", "properties": {"probe": _NAME}, "required": ["probe"]}
_SCHEMA = WithJsonSchema({"anyOf": [_NAME, _WITH_OPTIONS]})

AnyProbe = Annotated[Probe, PlainValidator(parse_probe), SerializeAsAny(), _SCHEMA]
