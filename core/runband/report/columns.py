"""Fits a table's columns to a terminal's width, breaking no figure and no word that can fit."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import ceil

from rich.cells import cell_len
from rich.table import Column, Table
from rich.text import Text

from runband.report.tables import TextTable
from runband.text import printable

GAP = 2
NAME_WIDTH = 24
"""A row's or column's name may wrap between words beyond this width."""
MAX_WORD_SHARE = 0.6
"""Of the terminal's width. A longer word in a name is broken."""
STYLES = {"better": "bold green", "worse": "bold red", "unmeasured": ""}


class FittedTable:
    """A table's columns in parts that fit, each of which repeats the rows' names."""

    def __init__(self, table: TextTable, marks: Mapping[str, str], width: int, tight: bool) -> None:
        """`marks` stand for the verdicts. With `tight`, names wrap more, to save width."""
        self.key, self.note, self.marks = table.key, table.note, marks
        self._room = [0] * len(table.header)
        for (_, column), verdict in table.verdicts.items():
            self._room[column] = max(self._room[column], len(marks[verdict]) + 1)
        self._names, *self._columns = _marked_columns(table, marks, self._room)
        longest_word = int(width * MAX_WORD_SHARE)
        least = _width(self._names, NAME_WIDTH // 2 if tight else NAME_WIDTH, longest_word)
        longest_word = min(longest_word, width - least - GAP)
        self._widths = widths = [
            max(_width([header], 0 if tight else NAME_WIDTH, longest_word), *_lengths(figures))
            for header, *figures in self._columns
        ]
        spare = width - sum(widths) - GAP * len(widths)
        least = min(least, width - max(widths) - GAP)
        self._name_width = max(1, min(max(_lengths(self._names)), max(least, spare)))
        self.groups = _even_groups(widths, width - self._name_width)

    def parts(self) -> Iterator[Table]:
        columns, widths = self._columns, self._widths
        for group in self.groups:
            part = Table(
                Column(self._names[0], width=self._name_width, overflow="fold"),
                *(
                    Column(self._heading(n), width=widths[n], justify="right", overflow="fold")
                    for n in group
                ),
                box=None,
                padding=(0, GAP // 2),
                pad_edge=False,
                header_style="dim",
            )
            for row, name in enumerate(self._names[1:], 1):
                part.add_row(name, *(_flush_right(columns[n][row], widths[n]) for n in group))
            yield part

    def _heading(self, index: int) -> Text:
        """Over the figures and not their marks, where there is room."""
        heading, width = self._columns[index][0], self._widths[index]
        if heading.cell_len > width:
            return heading
        spare = min(self._room[index + 1], width - heading.cell_len)
        return _flush_right(heading + " " * spare, width)


def _lengths(texts: Sequence[Text]) -> list[int]:
    return [each.cell_len for each in texts]


def _width(names: Sequence[Text], wanted: int, longest_word: int) -> int:
    words = max((cell_len(word) for each in names for word in each.plain.split()), default=0)
    return max(min(max(_lengths(names)), wanted), min(words, longest_word))


def _marked_columns(
    table: TextTable, marks: Mapping[str, str], room: Sequence[int]
) -> list[list[Text]]:
    """Each column's heading and cells. Marks fill their `room`, so that the figures line up."""
    texts = zip(table.header, *table.rows, strict=True)
    columns = [[Text(printable(cell)) for cell in column] for column in texts]
    for index, (_, *cells) in enumerate(columns):
        for row, cell in enumerate(cells):
            verdict = table.verdicts.get((row, index))
            mark, style = (f" {marks[verdict]}", STYLES[verdict]) if verdict else ("", "")
            cell.append(mark.ljust(room[index]), style)
    return columns


def _flush_right(cell: Text, width: int) -> Text:
    """Rich's own alignment would drop the padding after a mark."""
    return Text.assemble(" " * (width - cell.cell_len), cell, justify="left")


def _even_groups(widths: list[int], width: int) -> list[list[int]]:
    """The fewest groups of columns that fit, and of equal sizes if those fit too."""
    full = list(_full_groups(widths, width))
    ends = [ceil(n * len(widths) / len(full)) for n in range(len(full) + 1)]
    even = [list(range(*each)) for each in pairwise(ends)]
    return even if all(sum(widths[n] + GAP for n in each) <= width for each in even) else full


def _full_groups(widths: list[int], width: int) -> Iterator[list[int]]:
    group: list[int] = []
    for index in range(len(widths)):
        if group and sum(widths[each] + GAP for each in [*group, index]) > width:
            yield group
            group = []
        group.append(index)
    yield group
