"""Commands for a new user: the demo, and a starter job."""

import json
import shlex
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from runband.demo import JOBS, suite
from runband.errors import InputError
from runband_cli.terminal import AsJson, connect, console, print_json_list, say, write

STARTER = Path(__file__).parents[1] / "starter"
FILES = "job.yaml", "data.csv"
TEMPLATES = {"support": ("job.yaml", "tickets.jsonl", "grounded.txt")}
"""Each one's files: the job, its dataset, and any others."""


def demo(as_json: AsJson = False) -> None:
    """Run a two-task study on the simulator. Needs no key."""
    from runband.report.layout import report_layout
    from runband.report.terminal import print_layout
    from runband_cli.render.progress import follow

    runner = connect()
    if as_json:  # scripts rely on a list, with the report of an ordinary job for each task
        print_json_list([follow(partial(runner.run, job)) for job in JOBS])
        return
    report = follow(partial(runner.run, suite()))
    full = report_layout(report)
    print_layout(full._replace(tables=full.tables[:1], verdicts=[]), console())  # one screen
    say("")
    say("'unmeasured' means that no difference was shown, not that there is none.")
    say(f"The full report:     runband report {report.job.id}")
    say(f"Replies that differ: runband items {report.tasks[0].job_id} --flipped")
    say("A job of your own:   runband init")


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write.")] = Path(),
    as_json: AsJson = False,
    template: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="'support': an assistant, with checks and judges."),
    ] = None,
) -> None:
    """Write a commented job and a small dataset that run as they are."""
    if template is not None and template not in TEMPLATES:
        known = ", ".join(TEMPLATES)
        raise InputError(f"--template: there is no template {template!r}. Use one of: {known}.")
    source, names = (STARTER / template, TEMPLATES[template]) if template else (STARTER, FILES)
    job, data, *_ = paths = [folder / name for name in names]
    for path in paths:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} already exists. Name another folder: runband init DIR")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            shutil.copyfile(source / path.name, path)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    if as_json:
        write(json.dumps({"job": str(job), "dataset": str(data)}) + "\n")
    else:
        *first, last = map(str, paths)
        print(f"Wrote {', '.join(first)} and {last}. Next: runband run {shlex.quote(str(job))}")
        if template == "support":
            say("Its tickets are made up and model-labelled, and its judge is a stand-in.")
