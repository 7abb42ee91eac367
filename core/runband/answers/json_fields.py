"""`json`: an object whose fields are each read and matched by a type of their own."""

from dataclasses import replace
from functools import partial
from typing import Any

from runband.answers import markup
from runband.answers.base import NO_ANSWER, AnswerType, DatasetScan, Judge, Match, Reading
from runband.answers.json_scans import FieldOptionScan, FieldTypeScan
from runband.answers.lenient_json import JsonNumber, find_objects, fold_key, lookup, parse_literal
from runband.answers.new_questions import new_questions
from runband.answers.pairing import can_pair
from runband.answers.registry import answer_class
from runband.answers.short import ShortAnswer
from runband.answers.spec import AnswerSpec
from runband.answers.targets import UnreadableTarget, as_text, parse_structure
from runband.answers.text import canonical_text
from runband.datasets.values import is_blank
from runband.items import Item, Problem
from runband.text import excerpt, to_json
from runband.trials import Rule

_ABSENT = object()
_UNREADABLE = False
"""Stands for a value that cannot be read as its field's type. No target equals it."""
_MAX_OBJECT_LENGTH = 200_000


class JsonAnswer(AnswerType):
    def __init__(self, spec: AnswerSpec) -> None:
        super().__init__(spec)
        self._types: dict[str, ShortAnswer] = {}
        for name, inner in (spec.fields or {}).items():
            field_type = answer_class(inner)(inner)
            assert isinstance(field_type, ShortAnswer)
            self._types[name] = field_type
        self._unordered = [
            name for name, kind in self._types.items() if spec.order or kind.spec.order
        ]

    @classmethod
    def survey(cls, spec: AnswerSpec) -> DatasetScan | None:
        if spec.fields is None:
            return FieldTypeScan()
        scans = {name: answer_class(inner).survey(inner) for name, inner in spec.fields.items()}
        needed = {name: scan for name, scan in scans.items() if scan}
        return FieldOptionScan(spec.fields, needed) if needed else None

    def require(self) -> None:
        for field_type in self._types.values():
            field_type.require()

    def describe(self, problem: Problem) -> str:
        forms = (
            f'"{name}" ({kind.describe(problem).removeprefix("The answer is ")[:-1]})'
            for name, kind in self._types.items()
        )
        nesting = " A dot in a name marks a nested object." * any("." in n for n in self._types)
        lists = (
            f' "{name}" is a list, in any order.'
            for name, kind in self._types.items()
            if kind.spec.order
        )
        order = " A list may be in any order." if self.spec.order else "".join(lists)
        return f"The answer is a JSON object with these fields: {'; '.join(forms)}.{nesting}{order}"

    def target(self, item: Item) -> dict[str, Any]:
        target = parse_structure(item.target)
        if not isinstance(target, dict):
            raise UnreadableTarget(f"the target {excerpt(item.target)} is not a JSON object")
        if not self._has_field(target):
            raise UnreadableTarget(f"the target has none of the fields {', '.join(self._types)}")
        wanted = {}
        for name, kind in self._types.items():
            try:
                wanted[name] = _parse_field_target(lookup(target, name), kind, item)
            except UnreadableTarget as error:
                raise UnreadableTarget(f"in the field '{name}', {error}") from None
        return wanted

    def write(self, item: Item) -> str:
        if isinstance(item.target, str):
            return _dump_json(parse_structure(item.target))
        return to_json(item.target).decode()

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Reading:
        text = markup.strip_thinking(text)
        objects = find_objects(text)
        if objects:  # What follows a new question answers that one.
            limit = next(new_questions(text[objects[0][2] :]), (len(text),))[0] + objects[0][2]
            objects = [o for o in objects if o[1] < limit and o[2] - o[1] < _MAX_OBJECT_LENGTH]
        for found, _, _ in reversed(objects):
            # An object may wrap the answer beside its reasoning.
            for candidate in found, *(inner for inner in found.values() if isinstance(inner, dict)):
                if self._has_field(candidate):
                    answer = {
                        name: _read_field(lookup(candidate, name), kind, problem)
                        for name, kind in self._types.items()
                    }
                    for name in self._unordered:  # So that equal answers vote together.
                        if isinstance(answer[name], list):
                            answer[name].sort(key=to_json)
                    return Reading(to_json(answer).decode(), Rule.JSON)
        return NO_ANSWER

    async def check(self, answer: str, target: Any, problem: Problem, judge: Judge) -> Match:
        async def same(given: Any, wanted: Any, kind: ShortAnswer) -> bool:
            if isinstance(wanted, tuple):
                if not isinstance(given, str):
                    return False
                return (await kind.check(given, wanted, problem, judge)).correct
            if isinstance(wanted, list) and isinstance(given, list) and len(given) == len(wanted):
                return all([await same(*pair, kind) for pair in zip(given, wanted, strict=True)])
            return bool(given == wanted)

        async def same_field(name: str) -> bool:
            value, wanted, kind = lookup(given, name), target[name], self._types[name]
            if name in self._unordered and isinstance(value, list) and isinstance(wanted, list):
                return await can_pair(value, wanted, partial(same, kind=kind))
            return await same(value, wanted, kind)

        given = parse_literal(answer)
        fields = {name: await same_field(name) for name in self._types}
        return Match(all(fields.values()), fields)

    def _has_field(self, value: dict[str, Any]) -> bool:
        return any(lookup(value, name, _ABSENT) is not _ABSENT for name in self._types)


def _read_field(value: Any, kind: ShortAnswer, problem: Problem) -> Any:
    if isinstance(value, list) and not kind.spec.multiple:
        return [_read_field(element, kind, problem) for element in value]
    if isinstance(value, dict) or is_blank(value):
        return _comparable(value)
    if kind.spec.pattern:
        return kind.read(as_text(value), problem).answer or _UNREADABLE
    return kind.read_value(value, problem) or _UNREADABLE


def _parse_field_target(value: Any, kind: ShortAnswer, item: Item) -> Any:
    if isinstance(value, list) and not kind.spec.multiple:
        return [_parse_field_target(element, kind, item) for element in value]
    if isinstance(value, dict) or is_blank(value):
        return _comparable(value)
    return kind.target(replace(item, target=value))


def _comparable(value: Any) -> Any:
    """Normalises a value with no answer type, such as an object in a list, to compare as text."""
    if isinstance(value, dict):
        return {fold_key(key): _comparable(value[key]) for key in sorted(value, key=fold_key)}
    if isinstance(value, list):
        return [_comparable(element) for element in value]
    if isinstance(value, JsonNumber) and not value.lstrip("-").isdigit():
        value = float(value)
    return None if is_blank(value) else canonical_text(as_text(value))


def _dump_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_dump_json(k)}:{_dump_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_dump_json, value)) + "]"
    return value if isinstance(value, JsonNumber) else to_json(value).decode()
