"""Keeps an API key that expires up to date, from the operator's file or command."""

import asyncio
import os
import shutil
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from runband.calls import Failure, Fault
from runband.errors import InputError
from runband.logs import log

RENEW_INTERVAL = 300.0
RETRY_INTERVAL = 15.0
READ_TIMEOUT = 30.0
MAX_KEY_BYTES = 2**14
_REWRITE_PAUSE = 0.2


class ExpiringKey:
    """Reads a key when it is first needed, when it grows old, and when a provider refuses it.

    No message quotes the path, the command or its output, since any of them may hold a key.
    """

    def __init__(
        self, backend: str, source: Path | Sequence[str], on_change: Callable[[str], None]
    ) -> None:
        setting = "api_key_file" if isinstance(source, Path) else "api_key_command"
        self._name = f"The {setting} of backend '{backend}'"
        if isinstance(source, Path):
            if not os.path.isfile(source):  # noqa: PTH113 (the error of Path's would quote it)
                raise InputError(f"{self._name} names no file. Check its path.")
        elif not shutil.which(source[0]):
            raise InputError(f"{self._name} names no program that can be run. Check its path.")
        self._source, self._on_change = source, on_change
        self._key = ""
        self._due = 0.0
        self._reading: asyncio.Task[Failure | None] | None = None

    async def ensure(self) -> None:
        """Wait for the first key. One that has grown old serves while the next is read."""
        if not self._key:
            await self.renew()
        elif time.monotonic() >= self._due:
            self._start_reading()

    async def renew(self) -> None:
        """Read the key now, once for all who ask meanwhile. Raises `Failure`."""
        if failure := await asyncio.shield(self._start_reading()):
            raise Failure(failure.fault, failure.message)

    async def close(self) -> None:
        if self._reading and self._reading.cancel():
            await asyncio.wait([self._reading])

    def _start_reading(self) -> asyncio.Task[Failure | None]:
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._update())
        return self._reading

    async def _update(self) -> Failure | None:
        try:
            key = self._key_in(await self._read())
        except Failure as failure:
            if self._key:
                log.warning("%s The last key stays in use.", failure)
            self._due = time.monotonic() + RETRY_INTERVAL
            return failure
        self._due = time.monotonic() + RENEW_INTERVAL
        if key != self._key:
            self._key = key
            self._on_change(key)
        return None

    async def _read(self) -> bytes:
        try:
            async with asyncio.timeout(READ_TIMEOUT):
                if isinstance(self._source, Path):
                    return await asyncio.to_thread(_read_file, self._source)
                return await self._run(self._source)
        except TimeoutError:
            message = f"{self._name} gave no key within {READ_TIMEOUT:g} s."
            raise Failure(Fault.UNREACHABLE, message) from None
        except OSError as error:
            raise Failure(Fault.FATAL, f"{self._name} failed: {error.strerror}.") from None

    async def _run(self, command: Sequence[str]) -> bytes:
        unused, piped = asyncio.subprocess.DEVNULL, asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, stdin=unused, stdout=piped, stderr=unused, start_new_session=True
        )
        assert process.stdout
        output = b""
        try:
            while chunk := await process.stdout.read(MAX_KEY_BYTES):
                if len(output := output + chunk) > MAX_KEY_BYTES:
                    raise self._not_a_key()
            status = await process.wait()
        except BaseException:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # with the programs that it started
            with suppress(TimeoutError):
                await asyncio.wait_for(process.communicate(), 1)
            raise
        if status:
            message = f"{self._name} ended with status {status}. Run it by hand to see why."
            raise Failure(Fault.FATAL, message)
        return output

    def _key_in(self, content: bytes) -> str:
        utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell saves a file
        key = content.decode("utf-16" if utf16 else "utf-8-sig", "replace").strip()
        if not key:
            raise Failure(Fault.FATAL, f"{self._name} gave nothing. It must give the key.")
        if len(content) > MAX_KEY_BYTES or " " in key or not (key.isascii() and key.isprintable()):
            raise self._not_a_key()
        return key

    def _not_a_key(self) -> Failure:
        message = f"{self._name} must give the key alone: one line of ASCII, with no spaces."
        return Failure(Fault.FATAL, message)


def _read_file(path: Path) -> bytes:
    if not path.stat().st_size:  # it may be in the middle of being written again
        time.sleep(_REWRITE_PAUSE)
    with path.open("rb") as file:
        return file.read(MAX_KEY_BYTES + 1)
