import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, field_validator, model_validator

from runband import limits
from runband.documents.loading import check_size, load_document, parse_document, validate
from runband.errors import InputError
from runband.schema import Section, key_error

JOB = {"name": "café “one”", "seeds": [1, 2], "variants": {"a": {"prompt": "Q:\n{{ input }}\n"}}}
JOB_YAML = """\
name: café “one”
seeds: [1, 2]  # two runs
variants:
  a:
    prompt: |
      Q:
      {{ input }}
"""


def parse(text):
    return parse_document(text, "job.yaml")


LOOK_ALIKES = "yes No on OFF y 007 007.5 -01 12:30 2026-02-18 1_000 0b11 1,5 1e999 .inf = << ١٢ ."


@pytest.mark.parametrize("text", LOOK_ALIKES.split())
def test_text_stays_text(text):
    assert parse(f"key: {text}") == {"key": text}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("-.5", -0.5),
        ("2.", 2.0),
        ("0", 0),
        ("+12", 12),
        ("0x1F", 31),
        ("9" * 30, 10**30 - 1),
        ("True", True),
        ("false", False),
        ("~", None),
        ("", None),
        ("'12'", "12"),
        ('"null"', "null"),
        ("!!str 12", "12"),
        ("!!int '12'", 12),
        ("|-\n  12", "12"),
    ],
)
def test_scalars(text, value):
    read = parse(f"key: {text}")["key"]
    assert (read, type(read)) == (value, type(value))


def test_keys_are_text_as_written():
    assert list(parse("1: a\n1.10: b\ntrue: c\n~: d\n'<<': e")) == ["1", "1.10", "true", "~", "<<"]


def test_merges_yield_to_own_keys_and_to_earlier_merges():
    read = parse("a: &a {x: 1, y: [1]}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b], z: 3}")
    assert read["c"] == {"x": 3, "y": [1], "z": 3}
    assert read["c"]["y"] is not read["a"]["y"]


def test_merged_keys_stand_where_the_merge_is_written():
    assert list(parse("a: &a {x: 1}\nb: {first: 1, <<: *a, last: 1}")["b"]) == [
        "first",
        "x",
        "last",
    ]


def test_an_anchor_may_be_defined_again():
    assert parse("- &a 1\n- *a\n- &a 2\n- *a") == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("# nothing yet\n", {}),
        ("---\na: 1\n---\n", {"a": 1}),
        ("{a: 1, é: , c : }", {"a": 1, "é": None, "c": None}),
        ("name: a #1\nprompt: Say é # why\n", {"name": "a", "prompt": "Say é"}),
        ('{"a": "\\ud83d\\ude00 \\ud83d \\/"}', {"a": "😀 \ufffd /"}),
        ("a: \ud83d", {"a": "\ufffd"}),
        ("a: |\n  x\u2028y\x85z\u2029\nb: '\x85'", {"a": "x\u2028y\x85z\u2029\n", "b": "\x85"}),
    ],
)
def test_documents(text, value):
    assert parse(text) == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [JOB_YAML, json.dumps(JOB, indent="\t", ensure_ascii=False)])
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, text, line_end, encoding):
    for name in ("job.yaml", "job.json"):
        (tmp_path / name).write_bytes(text.replace("\n", line_end).encode(encoding))
        assert load_document(tmp_path / name) == JOB


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb:\n  c: 1\n  'c': 2", 4, "the key 'c' is given twice"),
        ("a:\n\tb: 1", 2, "with a tab"),
        ("a:\n\u00a0\u00a0b: 1", 2, "special space"),
        ("a: 1\nprompt: {{ input }}", 2, "in quotes"),
        ("a: 1\nprompt: {{ input }} Be brief.", 2, "in quotes"),
        ("a: 1\nprompt: {% if x %}", 2, "Put a template in quotes"),
        ("prompt: Question: why", 1, "holds ': ' in quotes"),
        ("name: é😀\nprompt: End with #### 18", 2, "as a comment"),
        ("stop: ####", 1, "as a comment"),
        ("items:\n- {input: a, target: 1,000}", 2, "holds a comma"),
        ("a: {strategy:cot}", 1, "space after each colon"),
        ('a: "open\nb: 1\nc: 2', 1, "Close the quotes"),
        ("a: [1, 2\nb: 1\nc: 2", 1, "Close the brackets"),
        ("a: 1\nb:2\nc: 3", 2, "space after the colon"),
        ('path: "C:\\data\\x.csv"', 1, "backslash"),
        ("a:\n    b: 1\n  c: 2", 3, "indentation"),
        ("a:\u00a0b\n\n# note\nc: 1", 1, "special space"),
        ("```yaml\na: 1\n```", 1, "Markdown fence"),
        ('// note\n{\n"a": 1}', 1, "does not start a comment"),
        ("a: 1\n---\na: 2", 3, "second document"),
        ("a: *b", 1, "no anchor"),
        ("a: &a [*a]", 1, "no anchor that ends above it"),
        ("a: {<<: 3}", 1, "merges mappings"),
        ("a: !!python/object/apply:print [1]", 1, "cannot be used"),
        ("a: !!int many", 1, "cannot be used"),
        ("a: 1\nb: " + "[" * 16 + "]" * 16, 2, "16 deep"),
        ("a: 1\nb: \x1b", 2, "U+001B"),
    ],
)
def test_a_bad_text_names_the_line_and_the_fix(text, line, words):
    with pytest.raises(InputError, match=f"^job.yaml: line {line}: .*{re.escape(words)}") as caught:
        parse(text)
    assert caught.value.line == line


def test_a_repeated_key_in_json_names_the_line():
    with pytest.raises(InputError, match=r"^job.yaml: line 3: the key 'a' is given twice"):
        parse('{"a": {"b": "}"},\n\t"b": 1,\n\t"a": 2}')


@pytest.mark.parametrize("slip", ["None", "'a'", "1 // note", "1,"])
def test_a_slip_in_a_json_file_is_not_read_as_yaml(slip):
    with pytest.raises(InputError, match=r"^job.json: line \d: not valid JSON"):
        parse_document(f'{{\n"a": {slip}\n}}', "job.json")


def test_unreadable_files(tmp_path):
    (tmp_path / "big.yaml").write_bytes(b"#" * (limits.DOCUMENT_BYTES + 1))
    for name, words in {"no.yaml": "no such file", ".": "a folder", "big.yaml": "10 MiB"}.items():
        with pytest.raises(InputError, match=f"{re.escape(str(tmp_path / name))}: .*{words}"):
            load_document(tmp_path / name)


def multiplied(first, entry):
    levels = [f"k{n}: &k{n} {entry}".replace("*", f"*k{n - 1}") for n in range(1, 14)]
    return "\n".join([f"k0: &k0 {first}", *levels])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (multiplied("[]", "[*, *, *, *, *, *, *, *, *]"), "10 MiB"),
        (f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 11}]", "10 MiB"),
        (
            f"a: &a {{{': 1, '.join(map(str, range(9999)))}: 1}}\nb: [{'{<<: *a}, ' * 9999}]",
            "10 MiB",
        ),
        (multiplied("1", "[[*]]"), "16 deep"),
        ("[" * 10**6, "16 deep"),
        ("a: " + "[" * 10**6, "16 deep"),
        ("- " * 10**6, "16 deep"),
        ("[" * 17 + "]" * 17, "16 deep"),
        ("[" + "1" * 5000 + "]", "too many digits"),
        ("[NaN]", "finite"),
    ],
    ids=lambda text: text[:20],
)
def test_limits(text, words):
    with pytest.raises(InputError, match=words):
        parse(text)


def test_the_deepest_nesting_is_allowed():
    text = "[" * 16 + "1" + "]" * 16
    assert parse("- " * 16 + "1") == parse(text) == json.loads(text)


def test_data_from_python_becomes_plain():
    data = {"path": Path("a.csv"), "seeds": (1, 2), 7: "\ud800"}
    assert check_size(data, "job") == {"path": "a.csv", "seeds": [1, 2], "7": "\ufffd"}


def test_data_from_python_is_held_to_the_same_rules():
    cycle, doubled = [], []
    cycle.append(cycle)
    for _ in range(12):
        doubled = [doubled] * 9
    for value, message in [
        (cycle, "16 deep"),
        (doubled, "10 MiB"),
        ([1, float("nan")], "job: a[1]: must be a finite number, not nan."),
        ({"b": {1, 2}}, "job: a.b: must be text, a number, true, false, null, a list or a mapping"),
        ({None: 1}, "job: a: a key must be text"),
        ({10**5000: 1}, "too many digits"),
        ({1: 1, "1": 2}, "given twice"),
    ]:
        with pytest.raises(InputError, match=re.escape(message)):
            check_size({"a": value}, "job")


class Vote(Section):
    strategy: Literal["vote"]
    samples: int = Field(5, ge=1, le=1000)


class Direct(Section):
    strategy: Literal["direct"]


class PromptFile(Section):
    file: str


class Example(Section):
    name: str = Field("a", min_length=1)
    seeds: int | list[int] = 3
    prompt: str | PromptFile = ""
    errors: Literal["excluded", "wrong"] = "wrong"
    variants: dict[str, Annotated[Vote | Direct, Field(discriminator="strategy")]] = Field({})
    max_tokens: int = 1
    api_key_env: str = Field("A", pattern="^[A-Z_]+$")
    headers: dict[str, int] = Field({})
    password: str = ""

    @field_validator("password")
    @classmethod
    def _quotes_it(cls, password):
        raise ValueError(f"{password!r} is too weak")

    @model_validator(mode="after")
    def _rejects_one_key(self):
        if "mine" in self.variants:
            raise key_error("variants.mine.model", "no model is named.")
        return self


@pytest.mark.parametrize(
    ("text", "field", "problem"),
    [
        (
            "variants: {vote: {strategy: vote, samples: 0}}",
            "variants.vote.samples",
            "must be at least 1, not 0.",
        ),
        (
            "variants: {a: {strategy: vote, samples: 1001}}",
            "variants.a.samples",
            "must be at most 1,000, not 1001.",
        ),
        (
            "variants: {a: {strategy: vot}}",
            "variants.a.strategy",
            "'vot' is not known. Did you mean 'vote'?",
        ),
        ("variants: {a: {}}", "variants.a.strategy", "is required. Add it."),
        ("variants: {a: 3}", "variants.a", "must be a mapping, not 3."),
        ("variants: {mine: {strategy: direct}}", "variants.mine.model", "no model is named."),
        ("seed: 1", "seed", "unknown key. Did you mean 'seeds'?"),
        ('"\\e[2J": 1', "'\\x1b[2J'", "unknown key. Use one of: name,"),
        ("seeds: many", "seeds", "must be a whole number or a list, not 'many'."),
        ("seeds: [1, 2.5]", "seeds[1]", "must be a whole number, not 2.5."),
        ("prompt: {fil: a}", "prompt.fil", "unknown key. Did you mean 'file'?"),
        ("prompt: {}", "prompt.file", "is required. Add it."),
        ("prompt: [a]", "prompt", "must be text or a mapping, not a list."),
        ("errors: Wrng", "errors", "'Wrng' is not known. Did you mean 'wrong'?"),
        ("errors: false", "errors", "must be 'excluded' or 'wrong', not false."),
        ("name: 1.10", "name", "must be text, not 1.1. Put it in quotes."),
        ("name:", "name", "must be text, but is empty."),
        ("name: ''", "name", "must not be empty."),
        ("max_tokens: lots", "max_tokens", "must be a whole number, not 'lots'."),
    ],
)
def test_validation_names_the_file_the_key_and_the_fix(text, field, problem):
    with pytest.raises(InputError) as caught:
        validate(Example, parse(text), "job.yaml")
    assert str(caught.value).startswith(f"job.yaml: {field}: {problem}")
    assert caught.value.field == field


def test_a_document_that_is_no_mapping():
    with pytest.raises(InputError, match=r"^job.yaml: must be a mapping, not a list\.$"):
        validate(Example, [], "job.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "api_key_env: sk-123",
        "api_key_env: [sk-123",
        "headers: {X-Team: sk-123}",
        "password: sk-123",
        "name: {api_key: sk-123}",
        "OPENAI_API_KEY=sk-123",
    ],
)
def test_a_secret_is_never_echoed(text):
    with pytest.raises(InputError) as caught:
        validate(Example, parse(text), "runband.yaml")
    assert "sk-123" not in str(caught.value)


def json_values(keys, scalars):
    return st.recursive(
        st.none() | st.booleans() | st.integers() | scalars,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=10,
    )


SCALARS = st.text() | st.floats(allow_nan=False, allow_infinity=False)
WORDS = st.sampled_from([*Example.model_fields, "strategy", "samples", "vote", "file", "int"])
PIECES = [
    *"[]{}:,-?&*!|>'\"#%@`\\ \t\n\x85\ufeffé1",
    ": ",
    "<<: ",
    "&a ",
    "*a",
    "stop",
    "---",
    "!!int ",
]


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.text(), json_values(st.text(), SCALARS), max_size=3))
def test_what_json_and_yaml_writers_save_reads_back(data):
    assert parse(json.dumps(data, indent="\t")) == data
    assert parse(json.dumps(data, ensure_ascii=False)) == data
    assert parse(yaml.safe_dump(data, default_style='"')) == data


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_plain_data_or_a_refusal(text):
    with suppress(InputError):
        data = parse(text)
        assert json.loads(json.dumps(data, allow_nan=False, ensure_ascii=False).encode()) == data


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(WORDS, json_values(WORDS, WORDS), max_size=2))
def test_any_data_is_valid_or_gets_a_plain_sentence(data):
    try:
        validate(Example, data, "job.yaml")
    except InputError as error:
        assert re.fullmatch(r"job\.yaml: [\w.\[\]]+: .+[.?]", str(error))
        assert not re.search("Input|pydantic|http|function-|instance|PromptFile|Vote", str(error))
