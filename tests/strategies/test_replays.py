"""Published replies, against the figures that came with them."""

import pytest

import runband
from runband.tools import python


def test_recorded_programs(project, shared, monkeypatch):
    monkeypatch.setattr(python, "RUN_TIMEOUT", 0.25)  # four run on and on, and the rest are brief
    job = {
        "dataset": str(shared / "gsm8k-programs/programs.jsonl.gz"),
        "answer": {"type": "number", "tolerance": 0.001},
        "seeds": 1,
        "variants": {"pot": {"strategy": "program", "model": "replay/outputs.pot"}},
    }
    (variant,) = runband.run(job).variants
    assert variant.outcomes.correct == pytest.approx(942, abs=5)
    assert variant.outcomes.error == 0


def test_the_reference_solutions_of_humaneval(project, shared):
    job = {
        "dataset": {"path": str(shared / "humaneval/HumanEval.jsonl.gz"), "target": "test"},
        "answer": "code",
        "seeds": 1,
        "variants": {"reference": {"strategy": "direct", "model": "replay/canonical_solution"}},
    }
    (variant,) = runband.run(job).variants
    assert variant.outcomes.correct == 164


def test_game_of_24(project, shared):
    variants = {
        name: {"strategy": "self_consistency", "samples": count, "model": f"replay/outputs.{name}"}
        for name, count in {"io": 100, "cot": 100, "tot_b5": 5}.items()
    }
    dataset = str(shared / "game24/gpt4_samples.jsonl.gz")
    job = {"dataset": dataset, "answer": "expression", "seeds": 1, "variants": variants}
    report = runband.run(job)
    assert [variant.voting.any_correct for variant in report.variants] == [0.33, 0.49, 0.69]
    assert report.variants[1].outcomes.correct == 8
