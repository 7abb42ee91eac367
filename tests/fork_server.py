"""Imports Runband once, and then forks a process for each request from `tests.processes`.

A request is a socket, with the descriptors for the output, the errors and any input. The socket
brings the command as JSON, and takes back the process's id and then its exit status, a line each.
"""

import gc
import importlib
import json
import os
import pkgutil
import runpy
import socket
import sys
from contextlib import suppress

from pydantic import BaseModel

PACKAGES = (
    *("runband_worker", "runband_service", "runband_cli.commands", "runband_cli.render"),
    *("runband.answers", "runband.client", "runband.engine", "runband.regression"),
    *("runband.report", "runband.store", "runband.strategies"),
)
"""Imported whole, but for `LEFT_OUT`. None may start a thread, or import an extra."""

LEFT_OUT = {"runband.answers.symbolic"}

MODULES = (
    *("runband_cli.main", "runband.embedded", "runband.backends.openai", "tests.provider"),
    *("genai_prices", "psycopg", "rich.table", "uvloop"),
    *("sqlalchemy.dialects.postgresql.psycopg", "sqlalchemy.dialects.sqlite"),
    *("celery.apps.worker", "kombu.transport.redis", "uvicorn.protocols.http.auto"),
    *("celery.app.amqp", "celery.app.control", "celery.backends.base", "celery.concurrency.thread"),
    *("celery.worker.components", "celery.worker.consumer", "celery.worker.strategy"),
    *("anyio.streams.tls", "encodings.idna", "numpy.ma", "runband.intake.plan"),
)


def import_all():
    for package in map(importlib.import_module, PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if found.name not in LEFT_OUT:
                importlib.import_module(found.name)
    for name in MODULES:
        importlib.import_module(name)


def build_models(base):
    """Runband leaves this to each model's first use."""
    for model in base.__subclasses__():
        if model.__module__.startswith("runband"):
            model.model_rebuild()
        build_models(model)


def serve(requests):
    """Returns a request's descriptors in the process that is forked for it, and never else."""
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)


def supervise(channel, *streams):
    """Forks again, so that this process can report the status. Returns only in the new one."""
    with socket.socket(fileno=channel) as client, client.makefile() as lines:
        request = json.loads(lines.readline())
        pid = os.fork()
        for descriptor, standard in zip(streams, (1, 2, 0), strict=False):
            if pid == 0:
                os.dup2(descriptor, standard)
            os.close(descriptor)
        if pid == 0:
            return request
        with suppress(OSError):
            client.sendall(b"%d\n" % pid)
            client.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)


def run(command, cwd, env):
    """Do what the interpreter does with `python -m MODULE ...` or `python SCRIPT ...`."""
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.orig_argv = command
    if command[1] == "-m":
        sys.path[0], sys.argv = cwd, command[2:]
        runpy.run_module(command[2], run_name="__main__", alter_sys=True)
    else:
        sys.argv = command[1:]
        runpy.run_path(command[1], run_name="__main__")


if __name__ == "__main__":
    gc.disable()
    import_all()
    build_models(BaseModel)
    gc.freeze()  # or each process would copy all the memory that its collector walks
    gc.enable()
    run(**supervise(*serve(socket.socket(fileno=int(sys.argv[1])))))
