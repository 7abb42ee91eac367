import io
import json
from contextlib import closing

import pytest

import runband
from runband.datasets import DatasetSpec
from runband.embedded import Embedded
from runband.errors import ConflictError
from runband.jobs.exports import ExportLog
from runband.jobs.retention import apply_retention
from runband.workflows.export.steps import Steps
from runband.workflows.export.writing import ExportOptions, write_export
from runband.workflows.series import OverBudget
from tests.export.models import expert, named, student, teacher
from tests.project import job_of, sums, trials_of

PNG = "data:image/png;base64,iVBORw0KGgo="


def exported(**options):
    file = io.BytesIO()
    with closing(Embedded()) as embedded:
        done = write_export(
            embedded, "last", ExportOptions(**options), file, lambda work: work(ignore)
        )
    return [json.loads(line) for line in file.getvalue().decode().splitlines()], done


def ignore(*_):
    pass


def replies(lines):
    return [line["messages"][-1]["content"] for line in lines]


def recorded(*rows, **changes):
    seeds, raw = len(rows[0]["said"]), {"v": {"strategy": "raw"}}
    return job_of(list(rows), model="replay/said", seeds=seeds, variants=raw) | changes


def studied(variant, count=4, model=expert, **changes):
    job = job_of(sums(count), model=named(model), variants={"v": variant}, **changes)
    assert runband.run(job).job.status == "succeeded"


RIGHT, ALSO, WRONG = (
    f"{steps}\nThe answer is {n}." for steps, n in (("a", 5), ("b\u2028c", 5), ("d", 6))
)
SAID = [RIGHT, RIGHT.replace(" ", "  "), ALSO, WRONG, "**The answer is 5.**", "No idea."]
ROW = {"question": "What is 2 + 3?", "answer": 5, "said": SAID}


def test_only_correct_chains_are_written_and_each_only_once(project):
    runband.run(recorded(ROW, ROW | {"question": "what is 2 + 3?"}))
    lines, done = exported()
    asked = {"role": "user", "content": "What is 2 + 3?"}
    assert lines == [
        {"messages": [asked, {"role": "assistant", "content": chain}]} for chain in (RIGHT, ALSO)
    ]
    assert (done.lines, done.items, done.duplicates, done.bare_answers) == (2, 1, 4, 2)
    assert replies(exported(bare=True)[0]) == [RIGHT, ALSO, "**The answer is 5.**"]
    assert replies(exported(per_item=1)[0]) == [RIGHT]
    assert exported(pairs=True)[0] == [
        {
            "prompt": [asked],
            "chosen": [{"role": "assistant", "content": RIGHT}],
            "rejected": [{"role": "assistant", "content": WRONG}],
        }
    ]


@pytest.mark.parametrize("strategy", ["self_consistency", "best_of"])
def test_each_sample_is_a_chain_and_no_grading_is(project, strategy):
    studied({"strategy": strategy, "samples": 8}, model=student)
    right, wrong = [], []
    for trial in trials_of():
        for call in trial.calls:
            if "grader" not in call.reply:
                (right if call.reply.endswith(f" {trial.target}.") else wrong).append(call.reply)
    assert replies(exported()[0]) == right
    assert 0 < len(wrong) < len(right)
    pairs = exported(pairs=True)[0]
    assert len(pairs) > len(wrong) / 2
    for pair in pairs:
        right.remove(pair["chosen"][0]["content"])
        wrong.remove(pair["rejected"][0]["content"])
        asked = pair["prompt"][0]["content"].partition("?")[0].removeprefix("What is ")
        assert all(asked in pair[side][0]["content"] for side in ("chosen", "rejected"))


EXAMPLES = {"dataset": {"items": sums(3, start=50)}, "count": 2}


@pytest.mark.parametrize(
    "variant",
    [
        *(
            {"strategy": "cot", "examples": EXAMPLES | {"select": s}}
            for s in ("nearest", "cluster")
        ),
        {"strategy": "cot", "two_stage": True},
        {"strategy": "pipeline", "steps": {"plan": "Plan: {{ input }}", "do": {"strategy": "cot"}}},
        {"strategy": "debate", "rounds": 1},
        {"strategy": "escalate", "first": {"strategy": "self_consistency", "stop_at": 0.8}},
    ],
)
@pytest.mark.slow
def test_a_method_of_many_calls_or_examples_gives_one_plain_exchange(project, variant):
    studied(variant, system="Be exact.")
    lines, _ = exported()
    assert len(lines) == sum(trial.outcome == "correct" for trial in trials_of()) > 0
    targets = {row["question"]: row["answer"] for row in sums(4)}
    for system, user, assistant in (line["messages"] for line in lines):
        question, _, wording = user["content"].partition("\n\n")
        assert system == {"role": "system", "content": "Be exact."}
        assert "step by step" in wording
        assert "Hmm" not in wording
        assert assistant["content"].endswith(f"The answer is {targets[question]}.")


def test_a_wrong_chain_whose_answer_a_later_call_mended_is_left_out(project):
    studied({"strategy": "cot", "two_stage": True}, 20, model=student)
    correct = [trial.calls for trial in trials_of(outcome="correct")]
    sound = [first.reply for first, second in correct if first.reply[-5:] == second.reply[-5:]]
    assert replies(exported()[0]) == sound
    assert len(sound) < len(correct)


def test_options_and_pictures_are_part_of_the_prompt(project):
    row = {"question": "Which?", "options": ["x", "y"], "answer": "B", "photo": PNG}
    job = recorded(row | {"said": ["It looks like y.\nThe answer is (B)."]}, answer="choice")
    job["dataset"]["images"] = "photo"
    runband.run(job)
    assert exported()[0][0]["messages"][0]["content"] == [
        {"type": "image_url", "image_url": {"url": PNG}},
        {"type": "text", "text": "Which?\n(A) x\n(B) y"},
    ]


@pytest.mark.slow
def test_a_pruned_chain_is_kept_only_if_its_answer_survives(project):
    studied({"strategy": "cot"}, 8, seeds=2)
    lines, done = exported(prune=named(teacher))
    kept = [row for number, row in enumerate(sums(8)) if number % 4 > 1]
    sums_of = (row["question"][8:-1].replace(" ", "") for row in kept)
    assert replies(lines) == [
        f"{shown} = {row['answer']}\nThe answer is {row['answer']}."
        for shown, row in zip(sums_of, kept, strict=True)
    ]
    cut = done.pruning
    assert (cut.chains, cut.survived, done.duplicates, cut.cost.calls) == (16, 8, 4, 16 + 12)
    assert (cut.steps_kept, cut.steps_shortened, cut.steps_dropped) == (8, 8, 8)
    assert (
        "4 of 8 items" in runband.run(recorded(*(r | {"said": ["1"]} for r in sums(8)))).warnings[0]
    )


@pytest.mark.slow
def test_the_jobs_budget_bounds_both_steps_of_a_pruning(project):
    studied({"strategy": "cot"}, 8, budget={"calls": 10})
    with pytest.raises(OverBudget, match="10 calls"):
        exported(prune=named(teacher))
    with closing(Embedded()) as embedded:
        made = [embedded.report(job.id).variants[0].calls for job in embedded.jobs().data[:2]]
        assert made == [2, 8]
        assert embedded.plan(job_of(sums(8), model="sim/water")).warnings == []
    assert exported(prune=named(teacher), budget={"calls": 14})[1].lines == 4


@pytest.mark.parametrize(
    ("chain", "verdicts", "pruned"),
    [
        ("Add 1.5 to 2. That is 3.5. Done.", "**Step 3:** drop", "Add 1.5 to 2. That is 3.5."),
        (
            "a\n```\nb\n\nc\n```\nd",
            "[1] DROP\n3. Shorten: longer than it was",
            "```\nb\n\nc\n```\nd",
        ),
        (
            "<think>\naaa\nb\n</think>\n\nc",
            "1: SHORTEN: x\n2: DROP\n3: DROP",
            "<think>\nx\n</think>\n\nc",
        ),
        ("a\nb", "<think>1: DROP</think>9: DROP\n1: SHORTEN:\n2: KEEP", "a\nb"),
    ],
)
def test_verdicts_apply_to_whole_steps(chain, verdicts, pruned):
    assert Steps.of(chain).pruned(verdicts)[0].text == pruned


def test_an_overlap_is_reported_in_its_project_even_after_the_job_is_gone(project):
    first = runband.run(recorded(ROW, ROW | {"question": "Never solved?", "answer": 9}))
    later = recorded(*(ROW | {"question": q} for q in ("WHAT is  2 + 3?", "Never solved?", "New?")))
    with closing(Embedded()) as embedded:
        assert embedded.plan(later).warnings == []
        exported()
        embedded.delete(first.job.id)
        (warning,) = embedded.plan(later).warnings
        assert warning.startswith("1 of 3 items overlap an export")
        assert first.job.id in warning
        assert warning in embedded.run(later).warnings
        with embedded.service.uploads.opener(paths=False) as open_dataset:
            items = open_dataset(DatasetSpec(items=[ROW]))
            assert embedded.service.exports.overlap(items)
            assert not ExportLog(embedded.database, "another").overlap(items)


def test_a_job_with_nothing_to_give_says_why(project):
    runband.run(recorded(ROW | {"said": ["1,240"], "answer": 1240}))
    with pytest.raises(ConflictError, match="Add --bare"):
        exported()
    with pytest.raises(ConflictError, match="both a right and a wrong"):
        exported(pairs=True)
    with closing(Embedded()) as embedded:
        apply_retention(embedded.database, retention_days=0)
    with pytest.raises(ConflictError, match="retention_days"):
        exported()


def test_the_command_keeps_data_and_words_apart_and_spares_a_file_when_it_fails(project):
    studied({"strategy": "cot"}, 120)
    done = project.runband("export", "last")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(lines) == 120
    assert done.stderr.startswith("Wrote 120 lines for 120 questions")
    assert project.json("export", "last")["data"] == lines
    earlier = project.write("train.jsonl", "precious")
    failed = project.runband("export", "last", "--variant", "w", "-o", earlier, status=2)
    assert "no variant 'w'" in failed.stderr
    assert earlier.read_text() == "precious"
    assert "Cannot write" in project.runband("export", "last", "-o", "no/such", status=2).stderr
