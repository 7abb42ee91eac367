"""A dataset's first rows, and the columns and answer type that they suggest."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel

from runband.answers import AnswerSpec, UnreadableTarget, answer_type, infer_options
from runband.answers.targets import as_text, parse_structure
from runband.datasets import Dataset, DatasetSpec
from runband.datasets.columns import TARGET_NAMES, source_file
from runband.datasets.formats import file_reader, validate_rows, with_nested_rows
from runband.datasets.names import fold
from runband.datasets.source import RowReader
from runband.datasets.spec import COLUMN_KEYS, LAYOUT_KEYS, SOURCE_KEYS
from runband.datasets.values import DataRow, is_blank
from runband.datasets.warning_log import WarningLog
from runband.documents.loading import validate
from runband.errors import InputError
from runband.items import Item
from runband.jobs.dataset_store import DatasetStore
from runband.text import to_json

MAX_ROWS, MAX_BYTES = 200, 200_000
MIN_READABLE_SHARE = 0.8
MAX_LABEL_LENGTH = 50

# A number with a unit or a currency at most, or a solution that ends as GSM8K's do.
_NUMBER = re.compile(r"(?s)(?:.*####\s*)?[^\w]{0,3}\d[\d\s.,']*(?:/\d+|[eE][-+]?\d+)?\s?\D{0,3}")


class DatasetPreview(BaseModel):
    name: str = ""
    count: int | None = None
    rows: list[DataRow] = []
    """The first ones."""
    sheets: list[str] = []
    warnings: list[str] = []
    error: str | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    def dataset(self, section: Mapping[str, Any]) -> Dataset:
        """The first rows, as a job's `dataset` section reads their columns."""
        keys = {key: section[key] for key in (*COLUMN_KEYS, "last_turn") if key in section}
        spec = validate(DatasetSpec, {**keys, "items": self.rows}, "")
        return Dataset(spec, name=self.name, needs_target=False, reads_target=False)

    def usual_columns(self, section: Mapping[str, Any]) -> dict[str, str]:
        """The `input` and the `target` that their usual names give, where they give one."""
        found: dict[str, str] = {}
        for role in "input", "target":
            with suppress(InputError):
                dataset = self.dataset({key: section[key] for key in section if key != role})
                found |= dict(zip([role], dataset.columns_for(role), strict=False))
        return found

    def guess_columns(self, section: Mapping[str, Any]) -> dict[str, str]:
        """An `input` and a `target`, where the section names none.

        Without a usual name, the input is the column with the most text, and there is no target.
        """
        found = self.usual_columns(section)
        try:
            self.dataset(section)
        except InputError:
            others = [c for c in self.columns if c != section.get("target")]
            others = [c for c in others if fold(c) not in TARGET_NAMES] or others
            if others and "input" not in section:
                longest = max(others, key=lambda c: sum(len(str(r.get(c, ""))) for r in self.rows))
                found = self.usual_columns({**section, "input": longest}) | {"input": longest}
        return {role: column for role, column in found.items() if role not in section}

    def guess_answer(self, section: Mapping[str, Any]) -> str | None:
        """The answer type that fits the first targets. None if there are none."""
        try:
            items = list(self.dataset(section).head(MAX_ROWS))
        except InputError:
            return None
        if not (items := [item for item in items if not is_blank(item.target)]):
            return None
        return next((kind for kind in _likely_types(items) if _reads(kind, items)), "text")


def source_of(section: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a `dataset` section that decide its rows."""
    return {key: section[key] for key in (*SOURCE_KEYS, *LAYOUT_KEYS) if key in section}


def preview_dataset(uploads: DatasetStore, section: Mapping[str, Any]) -> DatasetPreview:
    """Reads an upload, a named dataset or inline rows. A fault is given as the `error`."""
    preview = DatasetPreview()
    try:
        spec = validate(DatasetSpec, source_of(section), "")
        if spec.items is not None:
            preview.name, inline = "Rows in the job", spec.items
            rows = with_nested_rows(lambda _: (("a row", row) for row in inline), spec.rows)
            _read(preview, rows, section)
            return preview
        if spec.name and not spec.version:
            spec = spec.model_copy(update={"version": uploads.named(spec.name).data[0].version})
        if (view := uploads.stored(spec)) is None:
            raise InputError(f"{spec.path} is a file on another machine. Upload it.")
        preview.name = f"{spec.name}, version {spec.version}" if spec.name else view.filename
        if not any(key in section for key in LAYOUT_KEYS):
            preview.count = view.rows
        with TemporaryDirectory(prefix="runband-") as folder:
            file = source_file(spec, uploads.fetch(view, Path(folder)), preview.name)
            file = replace(file, filename=view.filename)
            try:
                _read(preview, file_reader(file), section)
            finally:
                preview.sheets = file.sheets
        preview.warnings[:0] = file.warnings
    except InputError as error:
        message = f"dataset.{error}" if error.field in DatasetSpec.model_fields else str(error)
        return DatasetPreview(name=preview.name, sheets=preview.sheets, error=message)
    return preview


def _read(preview: DatasetPreview, read: RowReader, section: Mapping[str, Any]) -> None:
    """Fills in the first rows, and counts all unless their count is known."""
    log, count, size = WarningLog(preview.name), 0, 0
    images = images if isinstance(images := section.get("images"), str) else None
    for count, (_, row) in enumerate(validate_rows(read(log), preview.name, images), 1):
        if count <= MAX_ROWS and size < MAX_BYTES:
            preview.rows.append(row)
            size += len(to_json(row))
        elif preview.count is not None:
            break
    if not count:
        raise InputError(f"{preview.name}: the dataset has no rows.")
    preview.count, preview.warnings = preview.count or count, log.messages()


def _likely_types(items: list[Item]) -> Iterable[str]:
    def most(found: Iterable[object]) -> bool:
        return sum(map(bool, found)) >= MIN_READABLE_SHARE * len(items)

    texts = [as_text(item.target).strip().casefold() for item in items]
    repeats = len(set(texts)) <= 0.7 * len(texts)
    if most(item.problem.choices for item in items):
        yield "choice"
    if most(isinstance(parse_structure(item.target), dict) for item in items):
        yield "json"
    if most(map(_NUMBER.fullmatch, texts)):
        yield "number"
    yield "boolean"
    if repeats and most(len(text) <= MAX_LABEL_LENGTH and text[:1] != "[" for text in texts):
        yield "label"


def _reads(kind: str, items: list[Item]) -> bool:
    try:
        answers = answer_type(infer_options(AnswerSpec(type=kind), items))
    except InputError:  # such as an unclear decimal mark, which the plan asks about
        return True
    readable = 0
    for item in items:
        with suppress(UnreadableTarget):
            answers.target(item)
            readable += 1
    return readable >= (1 if kind == "boolean" else MIN_READABLE_SHARE) * len(items)
