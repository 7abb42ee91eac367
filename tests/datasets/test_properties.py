import csv
import json
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runband.datasets import json_stream
from runband.errors import InputError
from tests.datasets.files import WRITERS, delimited, inline, pairs, saved

seeded = settings(
    derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)

cells = st.text("ab07é’,;|\t\"'\n {}[]\\", min_size=1, max_size=12).filter(str.strip)
tables = st.lists(st.fixed_dictionaries({"input": cells, "target": cells}), min_size=1, max_size=6)
values = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | cells,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(cells, inner, max_size=3),
    max_leaves=6,
)


def written(rows):
    return [(row["input"], row["target"]) for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("kind", WRITERS)
@seeded
@given(rows=tables)
def test_any_table_comes_back_with_the_same_ids(tmp_path, kind, rows):
    dataset = saved(tmp_path, WRITERS[kind](rows), "data")
    assert pairs(dataset) == written(rows)
    ids = [item.id for item in dataset]
    assert ids == [item.id for item in inline(*rows)]
    assert len(set(ids)) == len(rows)


@pytest.mark.slow
@settings(seeded, max_examples=200)
@given(
    rows=tables,
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
    title=st.sampled_from(["", "\n", "Quiz, week 2; draft\n\n"]),
)
def test_any_dialect(tmp_path, rows, separator, quoting, newline, encoding, title):
    text = title + delimited(rows, separator, quoting=quoting, lineterminator="\n")
    assert pairs(saved(tmp_path, text.replace("\n", newline).encode(encoding))) == written(rows)


@pytest.mark.parametrize("kind", ["jsonl", "json", "wrapped.json"])
@seeded
@given(targets=st.lists(values, min_size=1, max_size=4), chunk=st.integers(1, 40))
def test_json_is_the_same_wherever_a_chunk_ends(tmp_path, kind, targets, chunk):
    rows = [{"input": "a", "target": target} for target in targets]
    with patch.object(json_stream, "CHUNK_CHARACTERS", chunk):
        assert pairs(saved(tmp_path, WRITERS[kind](rows))) == written(rows)


@pytest.mark.parametrize("kind", WRITERS)
@seeded
@given(start=st.floats(0, 1), cut=st.integers(0, 30), junk=st.binary(max_size=8))
def test_a_damaged_file_gives_sound_items_or_a_message(tmp_path, kind, start, cut, junk):
    content = WRITERS[kind]([{"input": "é", "target": "A", "choices": ["x", "y"]}] * 3)
    at = int(start * len(content))
    try:
        items = list(saved(tmp_path, content[:at] + junk + content[at + cut :]))
    except InputError as error:
        assert str(error).startswith("data.csv")
    else:
        assert all(item.problem.input for item in items)
        rows = [item.problem.row for item in items]
        assert json.loads(json.dumps(rows, ensure_ascii=False, allow_nan=False).encode()) == rows
