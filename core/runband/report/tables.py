"""`TextTable`, which every format can print, and ways to rearrange one."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from runband.models.base import Verdict
from runband.report.formatting import (
    UNKNOWN,
)
from runband.text import truncate

MAX_ROWS = 12
"""The most slices of one column, fields or classes in a table."""
MAX_LABEL_LENGTH = 48


class TextTable(NamedTuple):
    """A table of plain text. Its first column names the rows, and the others hold figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    verdicts: Mapping[tuple[int, int], Verdict] = {}
    """By row and column. Each format marks them in its own way."""
    narrower: Sequence["TextTable"] = ()
    """Other arrangements, for a terminal that this one does not fit, in order of preference."""
    key: Sequence[str] = ()
    """For an arrangement whose columns are numbered, a line on each."""

    def reworded(self, change: Callable[[str], str]) -> "TextTable":
        return self._replace(
            title=change(self.title),
            header=[*map(change, self.header)],
            rows=[[*map(change, row)] for row in self.rows],
            note=change(self.note),
            narrower=[each.reworded(change) for each in self.narrower],
            key=[*map(change, self.key)],
        )


def turned(table: TextTable) -> TextTable:
    """A table that has a column for each variant, with a row for each instead."""
    (_, *header), *rows = zip(table.header, *table.rows, strict=True)
    verdicts = {(column - 1, row + 1): each for (row, column), each in table.verdicts.items()}
    return TextTable(table.title, ["variant", *header], rows, table.note, verdicts)


def turnable(table: TextTable) -> TextTable:
    return table._replace(narrower=[turned(table)])


def drop_empty_columns(table: TextTable) -> TextTable:
    """Drops the columns in which nothing is known, except for the first figure's."""
    kept = [
        index
        for index in range(len(table.header))
        if index < 2 or any(row[index] != UNKNOWN for row in table.rows)
    ]
    header, *rows = ([row[index] for index in kept] for row in (table.header, *table.rows))
    verdicts = {(row, kept.index(column)): each for (row, column), each in table.verdicts.items()}
    return table._replace(header=header, rows=rows, verdicts=verdicts)


def row_label(text: str) -> str:
    return truncate(text, MAX_LABEL_LENGTH) or "(empty)"


def truncation_note(which: str, total: int) -> str:
    note = f"The {MAX_ROWS} {which} of {total:,}. The JSON report has those {total:,}."
    return note if total > MAX_ROWS else ""
