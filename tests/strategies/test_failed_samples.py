"""A vote goes on while most of its samples came."""

import random

import pytest

import runband
from runband.calls import CallFailed
from tests.project import job_of, resume
from tests.strategies.scripted import solve


def failing(*lost):
    return lambda call: CallFailed("down") if call.sample in lost else "The answer is 42. Score: 9"


@pytest.mark.parametrize(
    "variant",
    [
        {"strategy": "self_consistency", "samples": 5},
        {"strategy": "self_consistency", "samples": 5, "longest": 2},
        {"strategy": "self_consistency", "samples": 5, "stop_at": 0.99},
        {"strategy": "best_of", "samples": 5},
        {"strategy": "refine", "samples": 5, "drafts": 5},
        {"strategy": "debate", "agents": 5},
        {"strategy": "escalate"},
    ],
    ids=lambda variant: "-".join(map(str, variant.values())),
)
async def test_it_does_without_a_minority(variant):
    solution, _ = await solve(variant, failing(0, 3))
    assert (solution.answer, solution.agreement) == ("42", 1)
    with pytest.raises(CallFailed, match="down"):
        await solve(variant, failing(0, 1, 3))


async def test_half_is_not_most():
    with pytest.raises(CallFailed):
        await solve({"strategy": "self_consistency", "samples": 4}, failing(0, 1))


async def test_a_stop_is_not_a_failed_sample():
    def script(call):
        return InterruptedError() if call.sample == 1 else "42"

    with pytest.raises(InterruptedError):
        await solve({"strategy": "self_consistency", "samples": 5}, script)


BROKEN = True


async def hard_items_fail(messages, seed, temperature=None):
    """Solves six questions in ten. On the others, one call in eight fails."""
    number = int(messages[0]["content"].split()[1])
    is_hard = number % 10 >= 6
    if BROKEN and is_hard and random.Random(f"{number} {seed}").random() < 1 / 8:
        raise ValueError("too long")
    return f"The answer is {number + is_hard}."


@pytest.mark.slow
def test_hard_items_do_not_drop_out_and_resume_makes_up_their_samples(project, monkeypatch):
    rows = [{"question": f"Repeat {n}", "answer": n} for n in range(30)]
    variants = {"vote": {"strategy": "self_consistency", "samples": 20}}
    model = f"python/{__name__}:hard_items_fail"
    report = runband.run(job_of(rows, model=model, variants=variants, retries=0))
    [vote] = report.variants
    assert (vote.accuracy, vote.accuracy_bounds, vote.outcomes.error) == (0.6, (0.6, 0.6), 0)
    assert {point.accuracy for point in vote.voting.curve} == {0.6}
    assert 15 < vote.failed_samples < 45
    assert any(f"without {vote.failed_samples} samples" in each for each in report.warnings)

    monkeypatch.setitem(globals(), "BROKEN", False)
    [vote] = resume().variants
    assert (vote.accuracy, vote.failed_samples, vote.calls) == (0.6, 0, 600)
