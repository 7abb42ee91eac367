"""A stored job outlives its plug-ins, and keeps the defaults that it was created with."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

import runband
from runband.embedded import Embedded
from runband.spec.defaults import defaults_of
from runband.spec.definition import Definition
from runband.spec.job import Experiment
from runband.store import jobs
from runband.strategies import sampling
from runband.strategies.self_consistency import SelfConsistency
from tests.project import figures, job_of, resume, sums
from tests.strategies.conftest import install, model  # noqa: F401
from tests.strategies.variants import VARIANTS

PLUGIN = """
from runband.answers.number import NumberAnswer
from runband.strategies.prompted import Prompted
from runband.tools import Result, Tool

class Mine(Prompted):
    tone: str = "plain"
    patience: float = float("inf")

class Amount(NumberAnswer):
    survey = classmethod(lambda *_: None)

class Echo(Tool):
    description = "says it back"

    async def run(self, text):
        return Result(text)
"""
ENTRY_POINTS = {
    "runband.strategies": {"mine": "removable:Mine"},
    "runband.tools": {"echo": "removable:Echo"},
    "runband.answers": {"amount": "removable:Amount"},
}
DIRECT = {"strategy": "direct"}
USES = {
    "strategy": {"variants": {"a": DIRECT, "b": {"strategy": "mine", "tone": "x"}}},
    "nested": {"variants": {"a": DIRECT, "b": {"strategy": "refine", "of": {"strategy": "mine"}}}},
    "tool": {"variants": {"a": DIRECT, "b": {"strategy": "react", "tools": ["echo"]}}},
    "answer": {"variants": {"a": DIRECT, "b": {"strategy": "cot"}}, "answer": "amount"},
}


def change_definitions(change):
    with closing(sqlite3.connect(".runband/runband.db")) as database, database:
        for job, stored in database.execute("SELECT job, definition FROM documents").fetchall():
            changed = json.dumps(change(json.loads(stored)))
            database.execute("UPDATE documents SET definition = ? WHERE job = ?", [changed, job])


def as_the_first_release_stored_it(definition):
    return {key: part for key, part in definition.items() if key not in ("outline", "defaults")}


stored_by = pytest.mark.parametrize("stored_by", [dict, as_the_first_release_stored_it])


@pytest.mark.slow
@stored_by
@pytest.mark.parametrize("use", USES)
def test_a_job_is_readable_after_its_plugin_is_removed(project, install, model, use, stored_by):  # noqa: F811
    project.write("site/removable.py", PLUGIN)
    install("removable", ENTRY_POINTS)
    job = job_of(sums(20), **USES[use])
    done, cut = (runband.run(each).job.id for each in (job, job | {"budget": {"calls": 19}}))
    project.runband("cancel", cut)
    reads = [
        ("jobs",),
        ("items", done),
        ("items", cut, "--flipped"),
        ("report", cut),
        ("compare", done, done),
    ]
    before = [project.json(*read) for read in reads]

    change_definitions(stored_by)
    shutil.rmtree(project.folder / "site" / "removable-1.dist-info")
    install("nothing", {})
    assert [project.json(*read) for read in reads] == before
    for command in ("resume", "export"):
        assert "needs a plug-in" in project.runband(command, cut, status=2).stderr
    if use == "answer":
        assert project.json("rescore", done, "--answer", "number")["job"]["items_finished"] == 20

    project.write("runband.yaml", {"retention_days": 1e-9})
    assert runband.run(job_of(sums(1), model="sim/water")).job.status == "succeeded"
    assert [each["purged"] for each in project.json("jobs")][-2:] == [True, True]
    assert project.json("report", cut) == before[3]


@contextmanager
def other_default(section, name, value):
    field = section.model_fields[name]
    old, field.default = field.default, value
    section.model_rebuild(force=True)
    try:
        yield
    finally:
        field.default = old
        section.model_rebuild(force=True)


@pytest.mark.slow
@stored_by
def test_a_change_of_defaults_leaves_a_stored_job_as_it_was(project, monkeypatch, stored_by):
    job = job_of(
        sums(6), model="sim/water", variants={"a": DIRECT, "b": {"strategy": "self_consistency"}}
    )
    expected = figures(runband.run(job))
    paused = runband.run(job | {"budget": {"calls": 9}}).job.id
    change_definitions(stored_by)
    monkeypatch.setattr(sampling, "DEFAULT_TEMPERATURE", 1.3)
    with other_default(SelfConsistency, "samples", 2), other_default(Experiment, "alpha", 0.5):
        assert figures(resume(paused, {"calls": 99})) == expected
        with closing(Embedded()) as embedded, embedded.database.reading() as connection:
            stored = jobs.definition(
                connection, embedded.service.find(paused).key
            ).load_experiment()
        assert (stored.alpha, stored.resolved["b"].of.temperature) == (0.05, 0.7)
        assert runband.run(job).variants[1].calls == 12 != expected["variants"][1]["calls"]


ADDED_SINCE = {"max_wait", "multiple", "exact", "reply_decimal", "order", "setup"}
ADDED_SINCE |= {"checks", "metric", "metrics", "require", "human"}
ADDED_SINCE |= {"reasoning_effort", "functions", "batch", "native"}
ADDED_SINCE |= {"temperature", "top_p", "max_tokens", "stop", "output_schema", "params"}
ADDED_SINCE |= {"layout", "opening", "answer_cue", "aggregate", "environment", "trained"}
ADDED_SINCE |= {"judge", "judge_prompt", "score_samples", "verdicts", "unscored"}


def test_the_first_releases_defaults_name_options_as_todays_code_does():
    experiment = Experiment.model_validate(
        {"answer": "number", "model": "m/m", "seeds": 1, "variants": VARIANTS}
    )
    released = Definition.model_fields["defaults"].get_default(call_default_factory=True)
    for kind, options in defaults_of(experiment).items():
        if kind not in ("strategy.dialogue", "strategy.likelihood"):  # which that release lacked
            assert options.keys() - ADDED_SINCE <= released[kind].keys()
