"""Infers a `json` answer's fields, and their options, from the targets."""

from collections.abc import Iterator
from typing import Any

from runband.answers.base import DatasetScan
from runband.answers.lenient_json import JsonNumber, lookup
from runband.answers.spec import MAX_FIELDS, AnswerSpec
from runband.answers.targets import parse_structure
from runband.datasets.values import is_blank
from runband.errors import InputError
from runband.items import Item


def _leaves(target: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in target.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{name}.")
        elif name:
            yield prefix + name, value


class FieldTypeScan:
    """Infers the fields, and a type for each, from the targets."""

    def __init__(self) -> None:
        self._kinds: dict[str, set[str]] = {}

    def see(self, target: Any, item: Item) -> None:
        target = parse_structure(target)
        for name, value in _leaves(target) if isinstance(target, dict) else ():
            kinds = self._kinds.setdefault(name, set())
            for element in value if isinstance(value, list) else [value]:
                if not is_blank(element):
                    kind = "number" if isinstance(element, int | float | JsonNumber) else "text"
                    kinds.add("boolean" if isinstance(element, bool) else kind)
        if len(self._kinds) > MAX_FIELDS:
            raise InputError(
                f"{item.where}: the targets have more than {MAX_FIELDS} fields. "
                "Name those to score in answer.fields."
            )

    def options(self) -> dict[str, Any]:
        if not self._kinds:
            raise InputError(
                "answer: json needs targets that are JSON objects, and none is. "
                "Check dataset.target.",
                "answer",
            )
        return {
            "fields": {
                name: next(iter(kinds)) if len(kinds) == 1 else "text"
                for name, kinds in self._kinds.items()
                # An object that is null in some rows is scored by its own fields.
                if kinds or not any(other.startswith(f"{name}.") for other in self._kinds)
            }
        }


class FieldOptionScan:
    def __init__(self, fields: dict[str, AnswerSpec], scans: dict[str, DatasetScan]) -> None:
        self._fields = fields
        self._scans = scans

    def see(self, target: Any, item: Item) -> None:
        target = parse_structure(target)
        for name, scan in self._scans.items():
            scan.see(lookup(target, name), item)

    def options(self) -> dict[str, Any]:
        fields = dict(self._fields)
        for name, scan in self._scans.items():
            try:
                fields[name] = fields[name].with_options(scan.options())
            except InputError as error:
                raise InputError(f"{error} That goes under answer.fields.{name}.") from None
        return {"fields": fields}
