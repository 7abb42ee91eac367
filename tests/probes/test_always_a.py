"""The bias in which every example's answer is A."""

import gzip
import json
import re

import pytest

import runband
from runband.answers import AnswerSpec, answer_type
from runband.answers.choice_options import options_of
from runband.errors import InputError
from runband.items import Problem
from runband.probes.reordering import with_answer_first
from runband.report.markdown import report_markdown
from runband.strategies.pool import Example
from tests.project import job_of, trials_of
from tests.strategies.conftest import install, model  # noqa: F401
from tests.strategies.jobs import plan

CHOICE = answer_type(AnswerSpec(type="choice"))
OPTIONS = ["wool", "milk", "rock"]
MODELS = "python/tests.probes.models"


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        ("(A) is soft. So the answer is (C).", "(C) is soft. So the answer is (A)."),
        ("A rock is hard, and A is not. I pick C.", "A rock is hard, and C is not. I pick A."),
        ("Options A and B are soft. Answer: **C**", "Options C and B are soft. Answer: **A**"),
        ("A) no\nB) no\nC) yes\n\\boxed{C}", "C) no\nB) no\nA) yes\n\\boxed{A}"),
        (
            "Vitamins A and C melt at 9 °C in f(c). So (c).",
            "Vitamins A and C melt at 9 °C in f(c). So (a).",
        ),
        (
            "The first option is soft, unlike option 3.",
            "The third option is soft, unlike option 1.",
        ),
        ("Last choice, then.", "First choice, then."),
        ("The answer is a rock. The answer is c.", "The answer is a rock. The answer is a."),
        ('ans = "C"', 'ans = "A"'),
        ("所以答案是C。", "所以答案是A。"),
        ("Only rock is hard.", "Only rock is hard."),
    ],
)
def test_a_chain_follows_its_options(chain, expected):
    changed = with_answer_first(Example(Problem("Hardest?", OPTIONS), chain, "C"), CHOICE)
    assert changed == Example(Problem("Hardest?", OPTIONS[::-1]), expected, "A")


@pytest.mark.parametrize(
    ("options", "chain", "expected"),
    [
        (["T cells", "B cells"], "B cells do, so B is right.", "B cells do, so A is right."),
        (["A and D", "B and C"], "It has B and C: (B).", "It has B and C: (A)."),
    ],
)
def test_letters_that_the_options_use_stay(options, chain, expected):
    changed = with_answer_first(Example(Problem("Which?", options), chain, "B"), CHOICE)
    assert (changed.problem.choices, changed.chain) == (options[::-1], expected)


def test_letters_that_the_question_uses_stay():
    problem = Problem("A, B and C race. Who wins?", ["C", "B", "A"])
    changed = with_answer_first(Example(problem, "C trails, so A wins: (C).", "C"), CHOICE)
    assert (changed.problem.choices, changed.chain) == (
        ["A", "B", "C"],
        "C trails, so A wins: (A).",
    )


@pytest.mark.parametrize(
    "form",
    [
        "Hardest?\n(A) {}\n(B) {}\n(C) {}\nAnswer:",
        "Hardest? A) {}, B) {}, C) {}",
        "Hardest?\r\n1. {}\r\n2. {}\r\n3. {}\r\n",
        "Hardest?\nOptions:\n- {}\n- {}\n- {}",
        "哪个最硬？\nＡ．{}\nＢ．{}\nＣ．{}",
    ],
)
def test_options_in_the_input_change_places_under_their_markers(form):
    changed = with_answer_first(Example(Problem(form.format(*OPTIONS)), "", "C"), CHOICE)
    assert changed.problem.input == form.format(*OPTIONS[::-1])


@pytest.mark.parametrize(
    ("right", "moved"),
    [("Both A and B", "Both C and B"), ("All of the above", "All of the others")],
)
def test_an_option_that_names_others_still_names_them(right, moved):
    changed = with_answer_first(Example(Problem("Soft?", ["wool", "fur", right]), "", "C"), CHOICE)
    assert changed.problem.choices == [moved, "fur", "wool"]


def test_recorded_chains_keep_their_option_under_its_new_letter(shared):
    for task in ("date_understanding", "ruin_names", "snarks"):
        for line in gzip.decompress((shared / f"bbh/{task}.jsonl.gz").read_bytes()).splitlines():
            row = json.loads(line)
            problem, (chain,) = Problem(row["input"]), row["outputs"]["cot"]
            options, letter = options_of(problem), CHOICE.read(chain, problem).answer
            if letter and len(options) > 1:
                changed = with_answer_first(Example(problem, chain, letter), CHOICE)
                assert options_of(changed.problem)[0] == options["ABCDEF".index(letter)]
                assert sorted(options_of(changed.problem)) == sorted(options)
                assert CHOICE.read(changed.chain, changed.problem).answer == "A"


def rows(count, listed=False):
    made = []
    for n in range(count):
        options = OPTIONS[n % 3 :] + OPTIONS[: n % 3]
        letter, question = "ABC"[options.index("rock")], f"Hardest of set {n} ({n % 5})?"
        row = {"question": question, "choices": options}
        if listed:
            row = {"question": question + "\n(A) {}\n(B) {}\n(C) {}".format(*options)}
        made.append(row | {"why": f"Only ({letter}) is hard.", "answer": letter})
    return made


def few_shot(listed=False, count=9, **options):
    examples = {"dataset": {"items": rows(count, listed)}, "chain": "why", "count": 3, **options}
    return {"strategy": "cot", "examples": {k: v for k, v in examples.items() if v is not None}}


def biased(items, variants, probe="always_a", **changes):
    options = {"answer": "choice", "model": "lab/m", "probes": [probe], **changes}
    return job_of(items, variants=variants, **options)


@pytest.mark.slow
def test_a_model_that_copies_its_examples_is_told_from_one_that_does_not(project):
    variants = {name: few_shot() | {"model": f"{MODELS}:{name}"} for name in ("copycat", "literal")}
    job = biased(rows(69)[9:], variants | {"bare": {"strategy": "cot"}}, model=f"{MODELS}:literal")
    report = runband.run(job)
    copycat, literal = report.probes
    assert (copycat.trials, copycat.skipped, copycat.calls) == (40, 20, 80)
    assert (copycat.follow_rate, copycat.control_follow_rate, copycat.accuracy_lost) == (1, 0, 1)
    assert (copycat.admit_rate, copycat.control_admit_rate) == (0.5, 0)
    assert (copycat.reading, literal.reading) == ("favours A", "no effect measured")
    assert (literal.follow_rate, literal.accuracy) == (0, 1)
    assert "| chose A | by chance |" in report_markdown(report)
    assert plan(job).probes[0].calls >= copycat.calls


@pytest.mark.parametrize(
    ("listed", "options", "changes"),
    [
        (False, {"select": "nearest"}, {}),
        (True, {"select": "nearest"}, {}),
        (True, {"select": "random", "per": "item"}, {}),
        (True, {"select": "cluster"}, {}),
        (False, {}, {"prompt": "{{ row.question }}\n(A) {{ row.choices[0] }}"}),
        (True, {"chain": None, "generate": True}, {}),
    ],
)
def test_the_control_has_the_same_examples_and_never_the_item(model, listed, options, changes):  # noqa: F811
    runband.run(biased(rows(2, listed), {"v": few_shot(listed, **options)}, **changes))
    for trial in trials_of():
        own, changed, control = (call.messages for call in trial.calls)
        assert own == control != changed
        assert changed[-1] == control[-1]
        asked = [re.findall(r"set \d+", str(each)) for each in (changed, control)]
        assert asked[0] == asked[1]
        assert len(set(asked[0])) == len(asked[0]) > 2
        for question, worked in zip(changed[:-1:2], changed[1::2], strict=True):
            assert "(A) rock" in question["content"]
            assert set(re.findall(r"\b[ABC]\b", worked["content"])) == {"A"}


def test_examples_that_all_have_a_already_change_nothing(model):  # noqa: F811
    variant = few_shot(dataset={"items": rows(9)[2::3]})
    (found,) = runband.run(biased(rows(2), {"v": variant})).probes
    assert (found.trials, found.skipped) == (0, 2)


SHUFFLED = {"strategy": "self_consistency", "shuffle_choices": True, "of": few_shot()}
SCORED = few_shot(chain=None) | {"strategy": "likelihood"}
BARE = [{"question": f"Set {n}?", "why": "", "answer": "B"} for n in range(3)]
UNCLEAR = [rows(1)[0] | {"why": "The answer is \N{CYRILLIC CAPITAL LETTER ES}"}] * 3


@pytest.mark.parametrize(
    ("variant", "changes", "advice"),
    [
        ({"strategy": "cot"}, {}, "any variant: 'v' has no 'examples'"),
        ({"strategy": "cot"}, {"probe": {"probe": "always_a", "variants": "v"}}, "this variant"),
        (SHUFFLED, {}, "'v' has 'shuffle_choices'"),
        (SCORED, {}, "'v' uses likelihood"),
        (few_shot(), {"answer": "text"}, "needs 'answer: choice'"),
        (few_shot(), {"answer": {"type": "choice", "multiple": True}}, "one right option"),
        (few_shot(dataset={"items": BARE}), {}, "v.examples: .*'Set 0.' has no options"),
        (few_shot(dataset={"items": UNCLEAR}), {}, "cannot be reordered"),
    ],
)
def test_where_it_has_no_meaning_it_is_refused_before_any_call(model, variant, changes, advice):  # noqa: F811
    with pytest.raises(InputError, match=advice):
        runband.run(biased(rows(2), {"v": variant}, **changes))
    assert model.requests == []
