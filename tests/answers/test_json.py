import json

import pytest

from runband.answers import UnreadableTarget
from runband.errors import InputError
from tests.answers.scoring import inferred_type, item, items, outcome

BILL = {
    "name": "Ada",
    "total": 1240.5,
    "paid": True,
    "to": {"zip": "007"},
    "tags": ["a", "b"],
    "note": None,
}


@pytest.mark.parametrize(
    "target", [BILL, json.dumps(BILL), repr(BILL)], ids=["object", "json", "python"]
)
@pytest.mark.parametrize(
    "reply",
    [
        json.dumps(BILL),
        repr(BILL),
        f'Like {{"name": "..."}}:\n```json\n{json.dumps(BILL, indent=2)}\n```\nDone {{}}.',
        json.dumps({"reasoning": "easy", "answer": BILL}),
        json.dumps(BILL) + '\n\nInput: Bob owes 3.\n{"name": "Bob"}',
        '{Name: "ADA", "total": "$1,240.50", // sum\n "paid": "yes", "to.zip": "007", "tags": '
        '["A", "b",],}',
    ],
)
async def test_each_field_matches_by_its_own_type(reply, target):
    assert await outcome("json", reply, item(target)) == "correct"


async def test_a_trial_is_correct_only_when_every_field_is():
    row = item(BILL)
    kind = inferred_type("json", [row])
    reply = json.dumps(BILL | {"total": "a lot", "to": {"zip": 7}, "tags": ["b", "a"], "note": "x"})
    match = await kind.check(
        kind.read(reply, row.problem).answer, kind.target(row), row.problem, None
    )
    assert not match.correct
    assert list(match.fields) == list(kind.spec.fields)
    assert [name for name, right in match.fields.items() if right] == ["name", "paid"]


async def test_named_fields_are_settled_and_the_rest_ignored():
    rows = items(
        {"kind": "fault", "sum": "2,5", "id": 1}, {"kind": "bill", "sum": "1,250", "id": 2}
    )
    kind = inferred_type(
        {"type": "json", "fields": {"kind": "label", "sum": {"type": "number", "tolerance": 0.1}}},
        rows,
    )
    assert "bill, fault" in kind.instruction(rows[0].problem)
    answer = kind.read('{"kind": "Bill", "sum": 1.3}', rows[1].problem).answer
    assert (await kind.check(answer, kind.target(rows[1]), rows[1].problem, None)).correct


async def test_objects_in_a_list_are_compared_whole():
    row = item({"lines": [{"item": "Tea", "price": 2.0}]})
    assert await outcome("json", '{"lines": [{"price": 2, "item": "tea"}]}', row) == "correct"
    assert await outcome("json", '{"lines": [{"price": 3, "item": "tea"}]}', row) == "wrong"


def test_equal_objects_are_one_ballot():
    row = item({"a": 1, "b": "x"})
    kind = inferred_type("json", [row])
    assert kind.read('{"b": "X", "a": 1.0, "c": 3}', row.problem) == kind.read(
        kind.render(row), row.problem
    )


@pytest.mark.parametrize("reply", ["Ada", '{"other": 1}', '{"to": {"name": "Ada"}, "total": 12'])
async def test_no_object_with_a_field_is_no_answer(reply):
    assert await outcome("json", reply, item(BILL)) == "no_answer"


def test_targets_that_are_no_objects():
    with pytest.raises(InputError, match="JSON objects"):
        inferred_type("json", items("Ada"))
    kind = inferred_type({"type": "json", "fields": {"total": "number"}})
    for target, cause in (
        ("Ada", "not a JSON object"),
        ({"total": "x"}, "'total'"),
        ({"a": 1}, "none of"),
    ):
        with pytest.raises(UnreadableTarget, match=cause):
            kind.target(item(target))


ANY_ORDER = [
    {"type": "json", "order": "any"},
    {"type": "json", "fields": {"tags": {"type": "text", "order": "any"}}},
]


@pytest.mark.parametrize("spec", ANY_ORDER)
@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ('["b", "A", "a"]', "correct"),
        ('["a", "b"]', "wrong"),
        ('["a", "b", "b"]', "wrong"),
        ('["a", "a", "b", "c"]', "wrong"),
        ('"a"', "wrong"),
        ("null", "wrong"),
    ],
)
async def test_a_list_in_any_order_has_the_same_members(spec, tags, expected):
    assert await outcome(spec, f'{{"tags": {tags}}}', item({"tags": ["a", "a", "b"]})) == expected


@pytest.mark.parametrize("spec", ANY_ORDER)
def test_any_order_is_one_ballot_and_is_in_the_instruction(spec):
    row = item({"tags": [{"n": 1}, "b"]})
    kind = inferred_type(spec, [row])
    assert "any order" in kind.instruction(row.problem)
    reordered = kind.read('{"tags": ["b", {"n": 1}]}', row.problem)
    assert reordered == kind.read(kind.render(row), row.problem)


async def test_members_are_paired_so_that_all_match():
    fields = {"near": {"type": "number", "tolerance": 1, "order": "any"}, "steps": "number"}
    spec, row = {"type": "json", "fields": fields}, item({"near": [10, 9], "steps": [1, 2]})
    assert await outcome(spec, '{"near": [10, 11], "steps": [1, 2]}', row) == "correct"
    assert await outcome(spec, '{"near": [11, 11], "steps": [1, 2]}', row) == "wrong"
    assert await outcome(spec, '{"near": [10, 11], "steps": [2, 1]}', row) == "wrong"


def test_order_is_refused_outside_json():
    with pytest.raises(InputError, match="lists in a json answer"):
        inferred_type({"type": "text", "order": "any"}, items("a"))
