import asyncio
import subprocess
import sys

import pytest

from runband.answers import UnreadableTarget
from runband.calls import CallFailed
from runband.errors import InputError
from runband.sandbox import process_pool
from tests.answers.scoring import inferred_type, item, outcome, read

TABLES = "CREATE TABLE pets (name TEXT, age INT);"
ROWS = "INSERT INTO pets VALUES ('Rex', 3), ('Tom', 5), ('Tom', 7);"
OLD = "SELECT name FROM pets WHERE age > 4"


def pets(target=OLD):
    return item(target, schema=TABLES + ROWS)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("select name as n from pets where age >= 5;", "correct"),
        (
            "```sql\n-- old ones\nSELECT name\nFROM pets WHERE name = 'Tom';\n```\n```\nTom\n```",
            "correct",
        ),
        (
            "Select the old ones:\n\nSELECT name FROM pets WHERE age > 3\n\nThis lists them.",
            "correct",
        ),
        ("The answer is `SELECT name FROM pets WHERE age > 3`.", "correct"),
        ("SELECT `name` FROM `pets` WHERE age > 3", "correct"),
        ("WITH o AS (SELECT * FROM pets WHERE age > 3) SELECT name FROM o", "correct"),
        ('SELECT value FROM json_each(\'["Tom", "Tom"]\')', "correct"),
        ('{"sql": "SELECT name FROM pets WHERE age > 3"}', "correct"),
        ("SELECT DISTINCT name FROM pets WHERE age > 4", "wrong"),
        ("SELECT name FROM pets WHERE name = 'tom'", "wrong"),
        ("SELECT nmae FROM pets", "wrong"),
        (
            "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) FROM n",
            "wrong",
        ),
        ("SELECT zeroblob(1000000000)", "wrong"),
        ("I cannot select anything.", "no_answer"),
    ],
)
async def test_the_same_rows_are_correct(reply, expected):
    assert await outcome({"type": "sql", "timeout": 0.5}, reply, pets()) == expected


async def test_order_counts_only_if_the_target_orders():
    backwards = "SELECT age FROM pets ORDER BY age DESC"
    assert await outcome("sql", backwards, pets("SELECT age FROM pets")) == "correct"
    assert await outcome("sql", backwards, pets("SELECT age FROM pets ORDER  BY age")) == "wrong"


async def test_the_database_is_read_only_and_opens_no_file(tmp_path):
    path = tmp_path / "copy.db"
    for statement in "DELETE FROM pets", f"ATTACH '{path}' AS x", f"VACUUM INTO '{path}'":
        assert await outcome("sql", f"```sql\n{statement}\n```", pets(f"{OLD} AND 0")) == "wrong"
        assert await outcome("sql", "SELECT 3", pets("SELECT count(*) FROM pets")) == "correct"
    for statement in f"ATTACH '{path}' AS x", f"VACUUM INTO '{path}'":
        with pytest.raises(UnreadableTarget, match="cannot be built"):
            await outcome("sql", OLD, item(OLD, schema=TABLES + ROWS + statement))
    assert not path.exists()


async def test_tables_and_rows_may_have_a_column_each():
    assert (
        await outcome("sql", "SELECT 3", item("SELECT count(*) FROM pets", data=ROWS, ddl=TABLES))
        == "correct"
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (pets("SELECT nmae FROM pets"), "no such column"),
        (pets("DELETE FROM pets"), "not a query"),
        (item(OLD, schema=TABLES), "no rows"),
        (item(OLD, schema="CREATE TABLE ("), "cannot be built"),
        (item(OLD), "no SQL in schema"),
    ],
)
def test_a_row_that_cannot_be_scored_is_found_before_any_call(row, cause):
    with pytest.raises(UnreadableTarget, match=cause):
        inferred_type({"type": "sql", "database": "schema"}).target(row)


def test_a_dataset_without_tables_is_refused():
    with pytest.raises(InputError, match="database: COLUMN"):
        inferred_type("sql", [item(OLD, note="none")])


def test_spellings_are_one_ballot():
    assert (
        read("sql", "SELECT  a\nFROM t /* x */ WHERE b = 'X  y';").answer
        == "select a from t where b = 'X  y'"
    )


async def test_a_fault_in_a_check_is_an_error():
    with pytest.raises(CallFailed, match="no such table"):
        await process_pool.call(
            "runband.answers.sql_runner.same_rows", TABLES, ["select * from t"], OLD, 1, seconds=5
        )


async def test_checks_work_off_the_main_thread():
    check = outcome("sql", "SELECT name FROM pets WHERE age > 3", pets())
    assert await asyncio.to_thread(asyncio.run, check) == "correct"


@pytest.mark.slow
def test_checks_work_in_a_script_with_no_main_guard(tmp_path, pytestconfig):
    script = tmp_path / "script.py"
    script.write_text(
        f"import asyncio, sys\nsys.path.append({str(pytestconfig.rootpath)!r})\n"
        "from tests.answers.scoring import item, outcome\n"
        f"print(asyncio.run(outcome('sql', '{OLD} AND 1', item({OLD!r}, "
        f"schema={TABLES + ROWS!r}))))"
    )
    result = subprocess.run([sys.executable, "-Werror", script], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("correct\n", "")
