"""The form's view of a job. It changes only the keys that were edited, and keeps all others."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from string import ascii_lowercase
from typing import Any, NamedTuple

from runband.datasets.spec import SOURCE_KEYS
from runband.errors import InputError
from runband_service.web.job_fields import Document, Field, KeyPath, with_columns
from runband_service.web.job_form_wording import (
    CHECKS,
    JOB_FIELDS,
    JUDGE_FIELDS,
    STRATEGIES,
    VARIANT_FIELDS,
    FieldSpec,
)

Sent = Mapping[str, Sequence[str]]

OTHER_MODEL = "other"
_REFERENCES = {"variants": ["baseline"], "checks": ["metric", "metrics", "require"]}


class Entry(NamedTuple):
    """A variant or a check."""

    id: str
    name: str
    type: str
    """Its strategy, or its type of check."""
    fields: dict[str, Field]


class JobForm:
    def __init__(self, job: Document) -> None:
        """Raises `InputError` for a job that is too far from valid to be shown."""
        for key in "variants", "checks", "tasks":
            if not isinstance(job.get(key) or {}, dict):
                raise InputError.at("", [key], "must be a mapping from names to their settings.")
        self.job = job
        self.fields = self._fields("", (), JOB_FIELDS)
        self.variants, self.checks = list(self._variants()), list(self._checks())

    @property
    def answer_type(self) -> str:
        return _type_of(self.job.get("answer"))

    @property
    def names_a_baseline(self) -> bool:
        return any(each.get("baseline") for each in (self.job, *self._mappings("variants")))

    @property
    def overrides_the_model(self) -> bool:
        return bool(self.variants) and all(each.fields["model"].value for each in self.variants)

    def kept_keys(self) -> list[str]:
        """The keys that only the YAML shows. One that several variants have is given once."""
        shown = {field.path for field in self._editable()}
        shown |= {("dataset", key) for key in SOURCE_KEYS} | {("answer", "type")}
        shown |= {("variants", each.name, "strategy") for each in self.variants}
        shown |= {("checks", each.name, "type") for each in self.checks}
        sections = {path[:end] for path in shown for end in range(len(path))} | {("checks",)}

        def others(value: Any, path: KeyPath) -> Iterator[KeyPath]:
            if path not in sections and path not in shown:
                yield path
            elif path in sections and isinstance(value, dict):
                for key, child in value.items():
                    yield from others(child, (*path, key))

        paths = list(others(self.job, ()))
        uses = Counter(path[2:] for path in paths if path[0] == "variants")
        merged = (
            ("variants", "*", *path[2:]) if path[0] == "variants" and uses[path[2:]] > 1 else path
            for path in paths
        )
        return [".".join(path) for path in dict.fromkeys(merged)]

    def update(self, sent: Sent, action: str) -> list[str]:
        """Applies the fields, and a button that adds or removes. Returns what could not be done."""
        for field in self._editable():
            values = sent.get(field.name)
            if field.kind == "model" and values == [OTHER_MODEL]:
                values = [each for each in sent.get(f"{field.name}.other", ()) if each] or None
            if values is not None:
                field.update(values)
        problems = [
            *self._rename("variants", self.variants, sent, action),
            *self._rename("checks", self.checks, sent, action),
        ]
        if action == "add-variant":
            names = (f"prompt-{letter}" for letter in ascii_lowercase)
            self._add("variants", [*names], "prompt", {"strategy": "direct"})
        elif action == "add-check" and (kind := "".join(sent.get("check-type", ()))) in CHECKS:
            judge = {"model": self.job.get("model")} if CHECKS[kind][1] is JUDGE_FIELDS else {}
            self._add("checks", [kind], kind, {"type": kind, **judge})
        for key in "budget", "checks":
            if self.job.get(key) == {}:
                del self.job[key]
        return problems

    def spell_columns(self, columns: Sequence[str]) -> None:
        for field in self._editable():
            if field.kind == "template":
                texts = [with_columns(text, columns) for text in field.shown]
                if texts != field.shown:
                    field.update(texts)

    def _editable(self) -> Iterator[Field]:
        groups = [self.fields, *(each.fields for each in (*self.variants, *self.checks))]
        return (field for group in groups for field in group.values() if field.is_editable)

    def _fields(self, prefix: str, path: KeyPath, specs: list[FieldSpec]) -> dict[str, Field]:
        return {
            key: Field(self.job, prefix + key, (*path, *key.split(".")), label, kind, hint)
            for key, label, kind, hint in specs
        }

    def _variants(self) -> Iterator[Entry]:
        for index, (name, variant) in enumerate((self.job.get("variants") or {}).items()):
            if not isinstance(variant, dict):
                problem = "must be a mapping, such as {strategy: cot}."
                raise InputError.at("", ["variants", name], problem)
            fields = self._fields(f"variants-{index}.", ("variants", name), VARIANT_FIELDS)
            if (strategy := str(variant.get("strategy") or "")) not in ("", *STRATEGIES):
                del fields["strategy"]  # its options would not fit another
            yield Entry(f"variants-{index}", name, strategy, fields)

    def _checks(self) -> Iterator[Entry]:
        for index, (name, check) in enumerate((self.job.get("checks") or {}).items()):
            _, specs = CHECKS.get(kind := _type_of(check), ("", []))
            fields = self._fields(f"checks-{index}.", ("checks", name), specs)
            yield Entry(f"checks-{index}", name, kind, fields)

    def _add(self, key: str, names: list[str], stem: str, entry: Document) -> None:
        entries = self.job[key] = self.job.get(key) or {}
        numbered = (f"{stem}-{number}" for number in count(2))
        free = (name for each in (names, numbered) for name in each if name not in entries)
        entries[next(free)] = entry

    def _rename(self, key: str, entries: list[Entry], sent: Sent, action: str) -> Iterator[str]:
        """Renames and removes variants or checks, also where the job refers to them."""
        names = {
            each.name: "".join(sent.get(f"{each.id}.name", ())).strip() or each.name
            for each in entries
            if action != f"remove-{each.id}"
        }
        wanted = list(names.values())
        if twice := [name for name in wanted if wanted.count(name) > 1]:
            yield f"Two {key} cannot both be called “{twice[0]}”, so none was renamed."
            names = {name: name for name in names}
        if changes := {e.name: names.get(e.name) for e in entries if names.get(e.name) != e.name}:
            self.job[key] = {new: self.job[key][old] for old, new in names.items()}
            for holder in self.job, *self._mappings("variants"):
                _follow(holder, _REFERENCES[key], changes)
            for task in self._mappings("tasks"):
                if key == "variants":
                    _follow(task, ["variants"], changes)
                elif "checks" not in task:  # or its own replace the suite's
                    _follow(task, _REFERENCES[key], changes)

    def _mappings(self, key: str) -> list[Document]:
        return [each for each in (self.job.get(key) or {}).values() if isinstance(each, dict)]


def _follow(holder: Document, keys: list[str], changes: Mapping[str, str | None]) -> None:
    """Gives the names under those keys their new ones, and drops those that were removed."""
    for key in keys:
        match holder.get(key):
            case str(name) if name in changes:
                holder[key] = changes[name]
                if changes[name] is None:
                    del holder[key]
            case list(names):
                holder[key] = [new for old in names if (new := changes.get(str(old), old))]
            case dict(by_name):
                holder[key] = {new: v for k, v in by_name.items() if (new := changes.get(k, k))}


def _type_of(section: Any) -> str:
    return str((section.get("type") if isinstance(section, dict) else section) or "")
