"""What holds for every built-in type of check."""

import subprocess
import sys

import jsonschema_rs
import pytest

from runband.checks.registry import CHECK_TYPES, parse_check
from runband.spec.json_schema import job_schema
from tests.checks.one_reply import stored

EXAMPLES = [
    {"type": "contains", "value": 42},
    {"type": "contains", "value": ["a", "{{ row.b }}"], "all": True, "case_sensitive": True},
    {"type": "regex", "pattern": "a+", "negate": True},
    {"type": "length", "min_words": 0, "max_chars": 9},
    {"type": "schema"},
    {"type": "schema", "schema": {"type": "object", "properties": {"a": {"const": None}}}},
    {"type": "latency", "max_seconds": 2},
    {"type": "match", "answer": "number", "target": "total"},
    {"type": "match", "answer": {"type": "json", "fields": {"a": "number"}}},
    {"type": "exact_match", "human": "label"},
    {"type": "f1", "pass_at": 0.5},
    {"type": "chrf", "target": "gold"},
    {"type": "rouge_l"},
    {"type": "python", "code": "def score(reply): return True"},
    {"type": "judge", "model": "lab/large"},
    {"type": "pairwise", "model": "lab/large"},
]


def test_every_type_has_an_example():
    assert {each["type"] for each in EXAMPLES} == CHECK_TYPES.built_in.keys()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", EXAMPLES, ids=lambda options: options["type"])
def test_it_is_stored_whole(options):
    check = parse_check(options)
    assert check.model_dump(exclude_unset=True).keys() == options.keys()
    assert stored(check) == check


@pytest.mark.slow
def test_an_editor_accepts_each_as_written_and_as_stored():
    fits = jsonschema_rs.validator_for(job_schema()).is_valid
    job = {"dataset": "rows.jsonl", "variants": {"a": {"strategy": "direct"}}}
    for options in EXAMPLES:
        kept = parse_check(options).model_dump(mode="json", exclude_unset=True)
        assert fits(job | {"checks": {"written": options, "stored": kept}}), options
    assert fits(job | {"checks": {"c": {"type": "schema", "schema": {"file": "order.json"}}}})
    assert not fits(job | {"checks": {"c": {"type": "schema", "schema": 1}}})


def test_only_the_scores_that_are_never_a_bool_say_so():
    numbers = {each["type"] for each in EXAMPLES if parse_check(each).gives_number}
    assert numbers == {"f1", "chrf", "rouge_l", "pairwise"}


@pytest.mark.slow
def test_reading_a_job_neither_warns_nor_imports_the_libraries():
    program = f"""
import sys
from runband.checks.registry import parse_check
for options in {EXAMPLES!r}:
    parse_check(options).require()
print(*sys.modules.keys() & {{"sacrebleu", "rouge_score", "nltk", "jsonschema_rs", "wasmtime"}})
"""
    run = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", program],
        text=True,
        capture_output=True,
        check=True,
    )
    assert (run.stdout, run.stderr) == ("\n", "")
