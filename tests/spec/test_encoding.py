import json
import subprocess
import sys

import pytest

from runband.documents.encoding import decode
from runband.documents.loading import load_document
from runband.errors import InputError
from runband.spec.load import load_job
from tests.project import job_of, sums

POLISH = "Ile łóżek jest w pokoju? {{ input }}"


def decoded(data):
    warnings = []
    return decode(data, "prompt.txt", warn=warnings.append), warnings


def job_file(folder, variants, encoding="utf-8"):
    path = folder / "job.json"
    path.write_text(json.dumps(job_of(sums(1), variants=variants), ensure_ascii=False), encoding)
    return path


def test_a_windows_1250_prompt_file_is_read_as_polish_with_one_warning(tmp_path):
    (prompt := tmp_path / "prompt.txt").write_text(POLISH, "cp1250")
    variant = {"strategy": "raw", "prompt": {"file": "prompt.txt"}}
    warnings = []
    job, _ = load_job(job_file(tmp_path, {"a": variant, "b": variant}), warn=warnings.append)
    assert job.model_dump()["variants"]["b"]["prompt"] == POLISH
    assert warnings == [
        f"{prompt}: the file is not UTF-8, and was read as Windows-1250. "
        "If 'Ile łóżek jest w p' looks wrong, save it as UTF-8."
    ]


def test_a_job_file_and_its_schema_file_are_each_warned_of(tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "object", "title": "It’s £5"}', "cp1252")
    variant = {
        "strategy": "raw",
        "prompt": "Say “hi”. {{ input }}",
        "output_schema": {"file": "schema.json"},
    }
    warnings = []
    load_job(job_file(tmp_path, {"a": variant}, "cp1252"), warn=warnings.append)
    assert [warning.partition(": the file is not UTF-8")[0] for warning in warnings] == [
        str(tmp_path / "job.json"),
        str(tmp_path / "schema.json"),
    ]


def test_the_warning_is_logged_unless_the_caller_takes_it(tmp_path, caplog):
    (path := tmp_path / "runband.yaml").write_text("note: It costs £5, or 100%s", "cp1252")
    assert load_document(path, warn=lambda _: None) == load_document(path)
    [record] = caplog.records
    assert (record.name, record.levelname) == ("runband", "WARNING")
    assert "read as Windows-1252" in record.getMessage()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("café", "cp1252"),
        ("£5", "cp1252"),
        ("5 €", "cp1252"),
        ("“it’s”", "cp1252"),
        ("thé\x1a", "cp1252"),
        ("Réfléchis à voix haute.\n{{ input }}", "cp1252"),
        ("question,answer\r\nQual è la città più grande?,1", "cp1252"),
        ("".join(f"Qual è il doppio di {n}?\n" for n in range(500)), "cp1252"),
        (
            "".join(f"Un niño tiene {n} años. ¿Cuántos tendrá mañana?\n" for n in range(500)),
            "cp1252",
        ),
        *[
            (text, "cp1252")
            for text in ("déjà vu", "½ cup", "Très", "Søren", "5 m³", "cœur", "così")
        ],
        ("łóżek", "cp1250"),
        ("Rozwiąż zadanie", "cp1250"),
        ("Ile łóżek? {{ input }}", "cp1250"),
        ("Kolik měsíců má rok? Odpověz číslem.", "cp1250"),
        ("Сколько будет дважды два?", "cp1251"),
        ("二加二等于几？", "gbk"),
        ("二足す二はいくつですか？", "cp932"),
        ("이 더하기 이는 얼마입니까?", "cp949"),
    ],
)
def test_text_that_is_not_unicode_is_read_with_a_warning(text, encoding):
    read, [warning] = decoded(text.encode(encoding))
    assert read == text
    assert warning.endswith("save it as UTF-8.")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize(
    "text",
    [
        "",
        "Hi",
        "4 5 6 10,(10 - 4) × 5 - 6\n",
        "BMI ≥ 25?",
        "A lost \ufffd, and another \ufffd",
        "Strip the colours: \x1b[0m",
        '<meta charset="windows-1251">',
    ],
)
def test_unicode_is_read_without_a_warning(text, encoding):
    assert decoded(text.encode(encoding)) == (text, [])


@pytest.mark.parametrize("start", ["“café”\n", "\ufeffcafe\n"])
def test_bad_bytes_in_a_utf8_file_are_refused_with_their_line(start):
    with pytest.raises(InputError, match=r"^prompt\.txt, line 2: the file is UTF-8, but this"):
        decoded(start.encode() + b"\xe9t\xe9 {{ input }}")


@pytest.mark.slow
def test_chardet_is_not_imported_until_a_file_is_read():
    code = "import sys, runband_cli.main, runband.spec.load; sys.exit('chardet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
