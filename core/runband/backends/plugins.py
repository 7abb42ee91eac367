"""Loads the kinds of backend that packages add to the entry-point group `runband.backends`."""

import asyncio
from collections.abc import Mapping
from importlib.metadata import entry_points

from runband.backends.kinds import PLUGIN_GROUP, PluginConfig
from runband.backends.output import plain_output
from runband.calls import Failure, Fault, Reply, Request, Sampling
from runband.datasets.tool_calls import read_calls
from runband.datasets.values import RowError, to_json_value
from runband.errors import InputError


class PluginBackend:
    """Wraps a plug-in's backend, so that every call ends in time with a `Reply` or a `Failure`."""

    def __init__(self, config: PluginConfig) -> None:
        self._kind, self._timeout = config.kind, config.timeout
        try:
            self._backend = entry_points(group=PLUGIN_GROUP)[config.kind].load()(**config.options)
        except Exception as error:
            message = f"The backend kind '{self._kind}' cannot start: {_describe(error)}"
            raise InputError(message) from None

    def check(self, model: str, sampling: Sampling) -> None:
        self._backend.check(model, sampling)

    async def complete(self, request: Request) -> Reply:
        try:
            async with asyncio.timeout(self._timeout):
                reply = await self._backend.complete(request)
        except Failure:
            raise
        except TimeoutError:
            raise Failure(Fault.TRANSIENT, "the call timed out.", maybe_billed=True) from None
        except Exception as error:
            message = f"the backend kind '{self._kind}' raised {_describe(error)}"
            raise Failure(Fault.FATAL, message, maybe_billed=True) from None
        if not isinstance(reply, Reply):
            message = f"the backend kind '{self._kind}' gave {type(reply).__name__}, not a Reply."
            raise Failure(Fault.FATAL, message, maybe_billed=True)
        reply.output = plain_output(reply.output) if isinstance(reply.output, Mapping) else {}
        if reply.tool_calls:
            try:
                reply.tool_calls = read_calls(to_json_value(reply.tool_calls))
            except RowError as error:
                message = f"the backend kind '{self._kind}' gave tool_calls in which {error}."
                raise Failure(Fault.FATAL, message, usage=reply.usage) from None
        return reply

    async def close(self) -> None:
        await self._backend.close()


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
