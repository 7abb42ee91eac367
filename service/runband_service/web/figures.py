"""Lays out variants' labels and tables of figures, so that none has to be cut or scrolled to."""

import re
from collections.abc import Iterable
from math import ceil

from runband.report.labels import VariantLabels
from runband.report.tables import TextTable

CHARACTER_WIDTH, HEADING_WIDTH, CELL_PADDING, PILL_WIDTH = 8.3, 7.2, 16, 120
"""In pixels, and on the generous side, since the font is the reader's own."""
MAX_NAME_WIDTH = 200
MAX_UNBROKEN = 24
"""A longer cell is text rather than a figure, and may wrap."""
WIDTH_STEP, HALF_PAGE, MAX_STEPS = 105, 5, 12
"""The styles have a class for each step. Three fit a phone, and eleven a laptop."""

_BREAK = re.compile(r"\s|(?<=[a-z]-)(?=[a-z])")
"""Where a browser may wrap a heading."""


def labels_of(names: Iterable[str], *, complete: bool = True) -> dict[str, str]:
    """By name, what tells each of a job's variants from the others. No two are alike."""
    names = list(names)
    labels = VariantLabels(names, complete=complete)
    return {name: labels.apply(name) for name in names}


def is_text(cell: str) -> bool:
    return len(cell) > MAX_UNBROKEN


def width_class(table: TextTable) -> str:
    """The class that says how wide the table must be. With less room, its rows are stacked."""
    return f"needs-{_steps(table)}"


def is_broad(*tables: TextTable | None) -> bool:
    """Whether any needs more than a card of half the page's width."""
    return any(_steps(each) > HALF_PAGE for each in tables if each)


def narrowest(table: TextTable) -> TextTable:
    """The table, or if that is broad and can be turned into a narrower one, that one."""
    return min([table, *table.narrower[:1]], key=_width) if is_broad(table) else table


def _steps(table: TextTable) -> int:
    return min(MAX_STEPS, ceil(_width(table) / WIDTH_STEP))


def _width(table: TextTable) -> float:
    names, *columns = zip(table.header, *table.rows, strict=True)
    width = min(MAX_NAME_WIDTH, CHARACTER_WIDTH * max(map(_length, names)))
    with_pills = {column for _, column in table.verdicts}
    for column, (heading, *cells) in enumerate(columns, 1):
        word = HEADING_WIDTH * max(map(_length, _BREAK.split(heading)))
        cell = max((MAX_UNBROKEN if is_text(each) else _length(each) for each in cells), default=0)
        width += (
            max(word, CHARACTER_WIDTH * cell, PILL_WIDTH * (column in with_pills)) + CELL_PADDING
        )
    return width


def _length(text: str) -> int:
    """A character that is not ASCII may be twice as wide."""
    return len(text) + sum(not each.isascii() for each in text)
