"""Sends and receives a batch's lines without holding a second copy of them in memory."""

import re
from collections.abc import AsyncGenerator, AsyncIterable, Iterator, Sequence

import aiohttp
from aiohttp.abc import AbstractStreamWriter

from runband import limits
from runband.backends.batch_api import MAX_CUSTOM_ID_LENGTH
from runband.backends.wire import Json
from runband.text import to_json

MAX_RESULT_BYTES = limits.TEXT_BYTES + 2**16
"""A live reply's limit, and room for what a batch puts around it."""

_START = b'{"custom_id":"'
_CUSTOM_ID = re.compile(rf"[A-Za-z0-9_-]{{1,{MAX_CUSTOM_ID_LENGTH}}}")


def encode_line(custom_id: str, fields: Json) -> bytes:
    if not _CUSTOM_ID.fullmatch(custom_id):
        raise ValueError(f"A batch cannot have the custom_id {custom_id!r}.")
    return to_json({"custom_id": custom_id, **fields})


class Upload(aiohttp.Payload):
    """A body of lines, each with the token before its `custom_id`. It can be sent again."""

    def __init__(
        self, token: str, lines: Sequence[bytes], frame: tuple[str, str, str], content_type: str
    ) -> None:
        """`frame` is the text before the lines, between them, and after them."""
        if not lines or not all(line.startswith(_START) for line in lines):
            raise ValueError("A batch needs at least one line, and only those that `line` made.")
        super().__init__(lines, content_type=content_type)
        self._lines, self._start, self._frame = lines, _START + f"{token}-".encode(), frame
        self._length = sum(map(len, self._pieces()))

    @property
    def size(self) -> int:
        return self._length

    @property
    def autoclose(self) -> bool:
        return True

    def _pieces(self) -> Iterator[bytes]:
        before, between, after = map(str.encode, self._frame)
        for index, line in enumerate(self._lines):
            yield (between if index else before) + self._start + line[len(_START) :]
        yield after

    async def write(self, writer: AbstractStreamWriter) -> None:
        for piece in self._pieces():
            await writer.write(piece)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return b"".join(self._pieces()).decode(encoding, errors)


async def split_lines(chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes]:
    """Each line with its line break, if it had one. A line is cut just past `MAX_RESULT_BYTES`."""
    line = bytearray()
    async for chunk in chunks:
        for index, piece in enumerate(chunk.split(b"\n")):
            if index:
                yield bytes(line) + b"\n"
                line.clear()
            line += piece[: MAX_RESULT_BYTES + 1 - len(line)]
    if line:
        yield bytes(line)
