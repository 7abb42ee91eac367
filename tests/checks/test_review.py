"""A person labels a random sample of a job's replies, and its report follows."""

import gzip
import io
import json
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from runband.embedded import Embedded
from runband.errors import ConflictError, InputError, NotFoundError
from runband.jobs.retention import apply_retention
from runband.report import build
from runband.store import jobs
from tests.store.conftest import embedded  # noqa: F401 - on SQLite and on Postgres

# ruff: noqa: F811

VARIANTS = {name: {"strategy": "raw", "model": f"replay/{name}"} for name in ("first", "second")}
POLITE = {"type": "contains", "value": "please"}


@pytest.fixture
def here(project):
    with closing(Embedded()) as opened:
        yield opened


def judge(messages):
    nonce = re.search(r"VERDICT-\w+", messages[0]["content"])[0]
    if "two responses" in messages[0]["content"]:
        return f"{nonce}: tie"
    if "q0" in messages[1]["content"]:
        return "I cannot tell."
    return f"secret reasons\n{nonce}: {4 if 'N is' in messages[0]['content'] else 'correct'}"


def job_of(check, count=12, seeds=1, **changes):
    def replies(word, n):
        return [{"text": f"{word} {n} {run}", "context": f"c{n}"} for run in range(seeds)]

    rows = [
        {"question": f"q{n}", "first": replies("go", n), "second": replies("please", n)}
        for n in range(count)
    ]
    job = {"dataset": {"items": rows}, "seeds": seeds, "variants": VARIANTS}
    return job | {"checks": {"polite": check}} | changes


def judged(**options):
    return {"type": "judge", "model": judge, "rubric": "Uses {{ output.context }}", **options}


def humans(report):
    metrics = (m for variant in report.variants for m in variant.metrics if m.name == "polite")
    return [metric.human for metric in metrics]


@pytest.mark.slow
def test_a_review_is_blind_fixed_paired_and_only_of_scored_trials(embedded):
    job = embedded.run(job_of(judged(), count=40, seeds=2)).job.id
    review = embedded.review(job, limit=1000)
    assert (review.check, len(review.data)) == ("polite", 39 * 4)
    assert embedded.review(job, "polite", 7).data == review.data[:7]
    assert not re.search('secret|first|second|"q0"', review.model_dump_json())
    assert all(each.rubric == f"Uses c{each.input[1:]}" for each in review.data)

    shown = [each.reply.split() for each in review.data]
    pairs = list(zip(shown[::2], shown[1::2], strict=True))
    assert all(a[1:] == b[1:] for a, b in pairs)
    numbers = [int(a[1]) for a, _ in pairs]
    assert sorted(numbers[:39]) == list(range(1, 40)) != numbers[:39]
    assert {a[0] for a, _ in pairs} == {"go", "please"}
    assert {a[2] for a, _ in pairs[:39]} == {"0", "1"}

    embedded.label(job, [{"id": each.id, "score": None} for each in review.data[:5]])
    after = embedded.review(job, limit=1000)
    assert (after.data, after.labelled) == (review.data[5:], 0)


def test_the_stored_report_and_summary_follow_and_labelling_again_replaces(embedded):
    job = embedded.run(job_of(POLITE)).job.id
    trials = embedded.review(job, limit=8).data
    for score, agreements in (True, [0, 1]), (0, [1, 0]):
        assert embedded.label(job, [{"id": t.id, "score": score} for t in trials]).labelled == 8
        for each in embedded.report(job), embedded.service.summaries([job])[job]:
            assert [(h.labelled, h.agreement) for h in humans(each)] == [(4, a) for a in agreements]


@pytest.mark.parametrize("again", [False, True])
def test_a_slow_rebuild_does_not_overwrite_a_later_one(embedded, monkeypatch, again):
    job = embedded.run(job_of(POLITE)).job.id
    trials, real = embedded.review(job, limit=16).data, build.build_report

    def overtaken(study):
        report = real(study)
        monkeypatch.setattr(build, "build_report", real)
        embedded.label(job, [{"id": t.id, "score": False} for t in trials[: 8 if again else 16]])
        return report

    monkeypatch.setattr(build, "build_report", overtaken)
    embedded.label(job, [{"id": each.id, "score": True} for each in trials[:8]])
    with embedded.database.reading() as connection:
        assert jobs.stored_report(connection, embedded.service.find(job).key)
    for each in embedded.report(job), embedded.service.summaries([job])[job]:
        assert [h.agreement for h in humans(each)] == [1, 0]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"id": "nonsense", "score": 1}, "no id from the review"),
        ({"score": 2}, "score"),
        ({"grade": 3}, "only a judge with a 'scale'"),
        ({"better": "a"}, "only a pairwise"),
        ({}, "give one of"),
    ],
)
def test_one_bad_label_stores_none(here, wrong, cause):
    job = here.run(job_of(POLITE)).job.id
    good, bad = here.review(job, limit=2).data
    with pytest.raises(InputError, match=cause) as caught:
        here.label(job, [{"id": good.id, "score": 1}, {"id": bad.id} | wrong])
    assert caught.value.field.startswith("labels[1]")
    assert here.review(job).labelled == 0


def test_an_id_is_for_one_job_and_check_and_a_check_must_be_clear(here):
    job = job_of(POLITE, checks={"polite": POLITE, "short": {"type": "length", "max_words": 9}})
    one, other = here.run(job).job.id, here.run(job).job.id
    with pytest.raises(InputError, match="Say which check to label: polite, short"):
        here.review(one)
    with pytest.raises(InputError, match="Did you mean 'polite'"):
        here.review(one, "polit")
    assert "short" in here.review(one, "accuracy").data[0].rubric
    given = [{"id": here.review(one, "polite").data[0].id, "score": 1}]
    for job_id, check in (other, "polite"), (one, "short"):
        with pytest.raises(InputError, match="no id from the review"):
            here.label(job_id, given, check)


@pytest.mark.parametrize("negate", [False, True])
def test_a_grade_is_scored_as_the_judges_is(here, negate):
    job = here.run(job_of(judged(scale=[1, 5], negate=negate))).job.id
    review = here.review(job)
    assert review.scale == (1, 5)
    here.label(job, [{"id": each.id, "grade": 4} for each in review.data])
    assert [each.agreement for each in humans(here.report(job))] == [1, 1]


def test_a_pairwise_label_is_mapped_back_from_the_order_shown(here):
    job = here.run(job_of({"type": "pairwise", "model": judge}, count=40)).job.id
    trials = here.review(job, limit=99).data
    sides = ["a" if "please" in each.a.reply else "b" for each in trials]
    assert (len(trials), Counter(sides).keys()) == (40, {"a", "b"})
    with pytest.raises(InputError, match="takes 'better'"):
        here.label(job, [{"id": trials[0].id, "score": 1}])
    here.label(job, [{"id": t.id, "better": side} for t, side in zip(trials, sides, strict=True)])
    assert humans(here.report(job))[-1].corrected.value > 0.9


def test_a_job_that_is_active_purged_or_deleted_is_refused(here):
    queued = here.submit(job_of(POLITE)).id
    with pytest.raises(ConflictError, match="before it has ended"):
        here.review(queued)
    here.wait(queued)
    given = [{"id": here.review(queued).data[0].id, "score": 1}]
    apply_retention(here.database, -1)
    with pytest.raises(ConflictError, match="retention_days"):
        here.label(queued, given)
    here.delete(queued)
    with pytest.raises(NotFoundError):
        here.label(queued, given)


def test_a_label_does_not_outlive_its_reply(embedded):
    answers = {"q0": [1, 2], "q1": [1, 1, 1]}  # the third sample of q0 fails, and leaves a tie

    def app(messages, temperature=1):
        question = re.search(r"q\d", messages[-1]["content"])[0]
        return f"The answer is {answers[question].pop()}."

    vote = {"strategy": "self_consistency", "samples": 3, "temperature": 1, "model": app}
    rows = [{"question": f"q{n}", "answer": 1} for n in range(2)]
    job = {"dataset": {"items": rows}, "answer": "number", "seeds": 1, "variants": {"v": vote}}
    embedded.run(job | {"retries": 0})
    shown = {each.input: each for each in embedded.review("last").data}
    given = {question: {"id": each.id, "score": 1} for question, each in shown.items()}
    assert embedded.label("last", list(given.values())).labelled == 2
    answers["q0"].append(other := 2 if "1" in shown["q0"].reply else 1)
    embedded.wait(embedded.resume("last").id)
    review = embedded.review("last")
    assert (review.labelled, [t.reply for t in review.data]) == (1, [f"The answer is {other}."])
    with pytest.raises(ConflictError, match="has changed"):
        embedded.label("last", [given["q0"]])


def test_a_job_that_the_first_release_stored_is_labelled(project):
    release = Path(__file__).parents[1] / "compatibility/0.1.0"
    saved = json.loads(gzip.decompress((release / "sqlite.json.gz").read_bytes()))
    database = project.write(".runband/runband.db", "")
    database.write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
    with closing(Embedded()) as opened:
        # It has no judged job, so one is made of it. That release stored only the document.
        with opened.database.writing() as connection:
            judge = json.dumps(
                {"type": "judge", "model": "lab/any", "rubric": "Solves {{ input }}"}
            )
            connection.exec_driver_sql(
                "UPDATE documents SET definition = "
                "json_set(definition, '$.experiment.answer', json(?))",
                (judge,),
            )
            connection.exec_driver_sql("UPDATE jobs SET project = 'default'")
        trials = opened.review(saved["finished"], limit=12).data
        assert all(each.reply and each.rubric == f"Solves {each.input}" for each in trials)
        opened.label(saved["finished"], [{"id": each.id, "score": True} for each in trials])
        variants = opened.report(saved["finished"]).variants
    assert sum(variant.metrics[0].human.labelled for variant in variants) == 12


class Interrupted(io.StringIO):
    def readline(self):
        if line := super().readline():
            return line
        raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize("is_slow", [False, True])
@pytest.mark.parametrize(
    ("keyboard", "ending", "status"),
    [(io.StringIO, "", 0), (io.StringIO, "q\ny\n", 0), (Interrupted, "", 130)],
)
def test_the_command_keeps_every_answer(
    here, project, monkeypatch, keyboard, ending, status, is_slow
):
    job = job_of(POLITE | {"negate": True})
    for row in job["dataset"]["items"]:
        row["question"] += "\x1b[2J[bold]"
    here.run(job)
    monkeypatch.setattr("runband_cli.commands.label.QUICK_SAVE", 0 if is_slow else 99)
    monkeypatch.setattr("sys.stdin", keyboard("what\ns\nS\n" + "y\n" * 12 + ending))
    done = project.runband("label", "last", status=status)
    assert here.review("last").labelled == 12
    assert "first: 6 labelled, and 'polite' agrees with 100" in done.stdout
    assert "does NOT meet" in done.stderr
    assert "\\x1b[2J[bold]" in done.stderr
