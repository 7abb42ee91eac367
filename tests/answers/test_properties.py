from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runband.answers import UnreadableTarget
from runband.answers.numerals import format_number
from tests.answers.samples import EXAMPLES, PIECES, example
from tests.answers.scoring import inferred_type, item, outcome, read

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)
words = st.text("bcdefgh", min_size=3, max_size=5)


@pytest.mark.parametrize("name", EXAMPLES)
def test_any_reply_gives_storable_text_and_a_rule_or_neither(name):
    kind, row = example(name)

    @seeded
    @given(noise, st.booleans())
    def holds(reply, cut_off):
        answer, rule = kind.read(reply, row.problem, cut_off=cut_off)
        assert (answer is None) == (rule is None)
        assert answer is None or answer.encode()
        assert not (cut_off and rule in ("fallback", "whole"))

    holds()


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in ("judge", "pattern")])
async def test_a_rendered_target_is_a_correct_reply(name):
    kind, row = example(name)
    spec = EXAMPLES[name][0]
    assert await outcome(spec, kind.render(row), row) == "correct"
    assert (
        await outcome(spec, f"It takes 2 steps. The answer is\n{kind.render(row)}", row)
        == "correct"
    )


@seeded
@given(
    st.integers(-(10**30), 10**30),
    st.integers(0, 6),
    st.sampled_from(["", ","]),
    st.sampled_from(["{}", "So **{}** kg.", "\\boxed{{{}}}", "Answer: {}\nIn 2 steps."]),
)
def test_a_decimal_is_read_to_the_last_digit(digits, places, separator, frame):
    units, decimals = divmod(abs(digits), 10**places)
    written = f"{'-' * (digits < 0)}{units:{separator}}" + f".{decimals:0{places}}" * bool(places)
    assert Fraction(read("number", frame.format(written)).answer) == Fraction(digits, 10**places)


@pytest.mark.parametrize("name", ["number", "choice", "label", "text"])
async def test_an_echo_of_the_instruction_is_not_the_answer(name):
    kind, row = example(name)
    reply = f"The answer is {kind.render(row)}.\n{kind.instruction(row.problem)}\nThe answer is ..."
    assert await outcome(EXAMPLES[name][0], reply, row) == "correct"


@pytest.mark.parametrize(
    ("spec", "row"), [("code", item("assert f()")), ("expression", item(6, "2 3"))]
)
def test_a_target_that_is_no_answer_is_no_example(spec, row):
    with pytest.raises(UnreadableTarget, match="example"):
        inferred_type(spec).render(row)


@seeded
@given(st.fractions())
def test_a_canonical_number_is_exact_and_reads_as_itself(value):
    assert Fraction(format_number(value)) == value
    assert read("number", format_number(value)).answer == format_number(value)


@seeded
@given(st.integers(0, 10**9), st.data())
def test_a_cut_never_turns_a_whole_number_into_another(number, data):
    reply = f"First 3 + 4 = 7. The answer is {number:,} in all."
    cut = data.draw(st.integers(0, len(reply)))
    assert read("number", reply[:cut], cut_off=True).answer in (None, str(number))


@seeded
@given(noise.filter(lambda text: "<" not in text))
def test_thinking_changes_nothing(thought):
    assert read("number", f"<think>{thought}</think>So 7.").answer == "7"


@pytest.mark.slow
@seeded
@given(words, words)
def test_a_label_matches_only_as_a_whole(label, more):
    spec = {"type": "label", "labels": [label, f"{label} {label}x"]}
    assert read(spec, f"It is {label}.").answer == label
    assert read(spec, f"It is {label} {label}x.").answer == f"{label} {label}x"
    assert read(spec, f"It is {label}{more} or {more}{label}.").answer is None


@seeded
@given(st.sampled_from("ABCDabcd"), words)
def test_a_word_is_never_an_option_letter(first, rest):
    assert read("choice", f"Answer: {first}{rest}", choices=["w", "x", "y", "z"]).answer is None
