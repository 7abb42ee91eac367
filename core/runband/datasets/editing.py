"""Writes a dataset file again with one cell changed, in the format that it has."""

import codecs
import gzip
import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from html import escape
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from runband.datasets import cell_splicing, delimited
from runband.datasets.cell_splicing import json_spans, locate, spliced, yaml_spans
from runband.datasets.formats import file_format, file_reader, validate_rows
from runband.datasets.names import changed_cell, get, has
from runband.datasets.nested import NestedRows, follow
from runband.datasets.source import LocatedRows, SourceFile
from runband.datasets.values import JSON, DataRow, RowError, as_text, parse_cell, to_json_value
from runband.datasets.warning_log import WarningLog
from runband.errors import InputError
from runband.text import excerpt

_LIMITS = {
    "parquet": "A Parquet column holds values of one type.",
    "excel": "A workbook holds no control characters.",
    "table": "The file's encoding, or its lack of quotes, may not allow that text.",
}


class CellEdit(NamedTuple):
    number: int
    """The row's, among all that the file gives, from 0."""
    where: str
    row: DataRow
    key: str
    cell: Any


def rows_of(source: SourceFile) -> LocatedRows:
    read = file_reader(replace(source, warnings=[]))
    return validate_rows(read(WarningLog(source.name)), source.name, None)


def write_with_cell(source: SourceFile, number: int, column: str, text: str, path: Path) -> None:
    """Raises `InputError` unless the new file reads as the old one, apart from that cell."""
    where, row = next(islice(rows_of(source), number, None))
    if not has(row, column):
        raise source.error(f"the row has no field {excerpt(column)}", where)
    edit = CellEdit(number, where, row, *changed_cell(row, column, _typed(text, get(row, column))))
    with source.path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    kind = file_format(source)
    for content in _attempts(source, kind, edit):
        path.write_bytes(gzip.compress(content, mtime=0) if is_packed else content)
        with suppress(InputError):
            if _differs_only_by(edit, source, replace(source, path=path)):
                return
    shared = "Nested rows share their parents' fields." * bool(source.rows)
    problem = f"{excerpt(text)} cannot be written into that cell alone"
    raise InputError(f"{source.error(problem, where)} {_LIMITS.get(kind, '')} {shared}".strip())


def _typed(text: str, old: Any) -> Any:
    """The text as a number, a boolean, a list or an object, where the cell held no text either."""
    if isinstance(old, str):
        return text
    value: Any = text
    with suppress(ValueError, RowError, RecursionError):
        parsed = to_json_value(JSON.decode(text))
        if isinstance(parsed, list | dict) or as_text(parsed) == text:
            value = parsed
    return [value] if isinstance(old, list) and not isinstance(value, list | dict) else value


def _differs_only_by(edit: CellEdit, old: SourceFile, new: SourceFile) -> bool:
    missing: tuple[str, DataRow] = "", {}
    pairs = zip_longest(rows_of(old), rows_of(new), fillvalue=missing)
    for number, ((_, before), (_, after)) in enumerate(pairs):
        if number == edit.number:
            if as_text(after.get(edit.key)) != as_text(edit.cell):
                return False
            after = after | {edit.key: before[edit.key]}
        if before != after:
            return False
    return True


def _attempts(source: SourceFile, kind: str, edit: CellEdit) -> Iterator[bytes]:
    """Files that may have the edit, with those that keep most of the old one first."""
    with source.binary() as file:
        content = file.read()
    if kind not in ("json", "yaml") and source.rows:
        if (outer := _in_parent(source, source.rows, edit)) is None:
            return
        edit = outer
    if kind == "excel":
        yield from _in_workbook(content, edit)
    elif kind == "parquet":
        yield from _in_parquet(content, edit)
    else:
        encoding = _exact_encoding(content, source.encoding)
        for text in _in_text(source, kind, content.decode(encoding), edit):
            with suppress(UnicodeError):
                yield text.encode(encoding)
            if not source.given_encoding and kind == "table":
                yield text.removeprefix("\ufeff").encode("utf-8-sig")


def _exact_encoding(content: bytes, encoding: str) -> str:
    """The encoding with its byte order, under which a BOM stays as it is."""
    name = codecs.lookup(encoding).name
    if name in ("utf-16", "utf-32"):
        return f"{name}-le" if content.startswith(codecs.BOM_LE) else f"{name}-be"
    return name.removesuffix("-sig")


def _in_text(source: SourceFile, kind: str, text: str, edit: CellEdit) -> Iterator[str]:
    if kind == "table":
        dialect, line = delimited.layout(source)[0], int(edit.where.split()[1])
        yield cell_splicing.in_table(text, dialect, line, [*edit.row].index(edit.key), edit.cell)
        return

    def read_cell(marked: str) -> Any:
        converted = re.sub("\r\n?", "\n", marked)
        rows = islice(rows_of(replace(source, converted=converted)), edit.number, None)
        return next(rows, ("", {}))[1].get(edit.key)

    spans = yaml_spans if kind == "yaml" else json_spans
    with suppress(InputError):
        if span := locate(text, spans(text, edit.row[edit.key]), read_cell):
            for is_ascii in False, True:
                yield spliced(text, span, json.dumps(edit.cell, ensure_ascii=is_ascii))
    if kind == "yaml":  # for a list, an object or an alias. JSON is YAML too
        file_reader(as_json := replace(source))
        document = json.dumps(json.loads(as_json.converted or ""), indent=2)
        yield from _in_text(source, "json", document, edit)


def _in_parent(source: SourceFile, path: str, edit: CellEdit) -> CellEdit | None:
    """The edit of a nested row, as one of the table's cell that holds it."""
    nested, left = NestedRows(path, None, WarningLog(source.name)), edit.number
    for number, (where, parent) in enumerate(rows_of(replace(source, rows=None))):  # noqa: B007
        if left < (count := sum(1 for _ in nested.within(parent, nested.steps))):
            break
        left -= count
    key = next(key for key in parent if follow(key, nested.steps) is not None)
    text = json.dumps(parse_cell(parent[key]))

    def read_cell(marked: str) -> Any:
        rows = nested.within(parent | {key: json.loads(marked)}, nested.steps)
        return next((row.get(edit.key) for row in islice(rows, left, None)), None)

    if (span := locate(text, json_spans(text, edit.row[edit.key]), read_cell)) is None:
        return None
    return CellEdit(
        number, where, parent, key, json.loads(spliced(text, span, json.dumps(edit.cell)))
    )


def _in_workbook(content: bytes, edit: CellEdit) -> Iterator[bytes]:
    """For each sheet, since saving with openpyxl would drop the results of all formulas."""
    from openpyxl.utils import get_column_letter

    name = get_column_letter([*edit.row].index(edit.key) + 1) + edit.where.split()[1]
    old = re.compile(rf'<(\w+:|)c\b[^>]*?\br="{name}"[^>]*?(?:/>|>.*?</\1c>)', re.DOTALL)
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        for sheet in (each for each in book.namelist() if re.search(r"sheets/[^/]+\.xml$", each)):
            if found := old.search(xml := book.read(sheet).decode()):
                changed = spliced(xml, found.span(), _xml_cell(found[1], name, edit.cell))
                with zipfile.ZipFile(written := io.BytesIO(), "w") as new:
                    for part in book.infolist():
                        data = changed if part.filename == sheet else book.read(part)
                        new.writestr(copy(part), data)
                yield written.getvalue()


def _xml_cell(prefix: str, name: str, value: Any) -> str:
    """It has no style, since a format such as 0% would change what is read."""
    text = escape(as_text(value), quote=False)
    inner = f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'
    if type(value) in (int, float) and len(text) < 15:
        inner = f"><v>{text}</v>"
    return re.sub("</?", rf"\g<0>{prefix}", f'<c r="{name}"{inner}</c>')


def _in_parquet(content: bytes, edit: CellEdit) -> Iterator[bytes]:
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(pyarrow.BufferReader(content))
    at, values = table.column_names.index(edit.key), table[edit.key].to_pylist()
    for cell in edit.cell, as_text(edit.cell):
        values[edit.number] = cell
        for kind in table[edit.key].type, None:  # or whichever holds them all, such as floats
            with suppress(pyarrow.ArrowException, OverflowError, TypeError):
                changed = table.set_column(at, edit.key, pyarrow.array(values, kind))
                pyarrow.parquet.write_table(changed, written := io.BytesIO())
                yield written.getvalue()
