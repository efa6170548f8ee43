import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from verigrad.data import rows
from verigrad.data.rows import BadRow, Row, read_rows
from verigrad.errors import UserError

CELLS = st.text(st.sampled_from('ab1 ,;|\t"\n[]{}\\é\u2028'), max_size=12).map("x{}".format)
RECORDS = st.lists(st.builds(lambda q, a: {"question": q, "answer": a}, CELLS, CELLS), min_size=1, max_size=5)


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_rows(tmp_path / name))


@given(
    RECORDS, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig"]), st.sampled_from(["", "My tasks\n\n"])
)
def test_any_csv_dialect_gives_the_records(tmp_path_factory, records, separator, encoding, title):
    assume(separator != "\t" or not any("\t" in cell and "\n" in cell for row in records for cell in row.values()))
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(title)
        csv.writer(file, delimiter=separator).writerows([[" Question", "ANSWER"], ["", ""], *map(dict.values, records)])
    assert [row.values for row in read_rows(path)] == records


@given(RECORDS, st.sampled_from([None, 2]), st.booleans(), st.sampled_from([1, 700]))
def test_any_json_layout_gives_the_records(tmp_path_factory, records, indent, wrapped, copies):
    path = tmp_path_factory.getbasetemp() / "layout.json"
    records = records[:2] * copies
    path.write_text(json.dumps({"version": 1, "data": records} if wrapped else records, indent=indent))
    assert [row.values for row in read_rows(path)] == records


@given(st.text('ab,;"\n\r[]{}:1 \x00', max_size=30), st.sampled_from(rows.SUFFIXES))
def test_any_text_gives_rows_or_a_user_error(tmp_path_factory, text, suffix):
    try:
        found = read(tmp_path_factory.getbasetemp(), f"any{suffix}", text)
    except UserError as error:
        assert f"any{suffix}" in str(error)
    else:
        assert [row.line for row in found] == sorted(row.line for row in found)


def test_a_bad_row_names_its_line_and_spoils_no_other(tmp_path):
    found = read(
        tmp_path, "a.jsonl", '{"ID": 1}\r\n\r\n{"id": \r\n[1]\r\n{"id": 1, "ID": 2}\r\n' + "[" * 10**5 + '\n{"id": 2}'
    )
    assert [(type(row), row.line) for row in found] == [(Row, 1), *((BadRow, n) for n in (3, 4, 5, 6)), (Row, 7)]
    found = read(tmp_path, "a.csv", 'sep=,\nquestion,answer\n"two\nlines",1\nmuch,1,250\nquestion,answer\nlast,2\n')
    assert [(type(row), row.line) for row in found] == [(Row, 3), (BadRow, 5), (Row, 7)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question,answer\nok,1\ncafé,2\n".encode("cp1252"), "line 3: the text is not UTF-8"),
        ("a.csv", 'question,answer\nok,1\n"open,2\nnext,3\n', "line 3: not valid CSV"),
        ("a.csv", "Answer,answer\n1,2\n", "two columns are named 'answer'"),
        ("a.json", '[\n{"id": 1},\n{"id": }\n]', "line 3: not valid JSON"),
        ("a.json", '[\n{"id": 1},\n', "line 3: not valid JSON"),
        ("a.parquet", "text", "not a readable Parquet file"),
        ("a.xlsx", "", "cannot read .xlsx"),
    ],
)
def test_an_unreadable_file_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_an_endless_row_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(rows, "MAX_ROW_CHARS", 1000)
    with pytest.raises(UserError, match=r"line 1: .*the row is longer"):
        read(tmp_path, name, json.dumps({"id": "x" * 10**6}))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_repeated_key_is_a_bad_row(tmp_path, name):
    found = read(tmp_path, name, '{"answer": 1, "answer": 2}\n{"answer": 3}\n{"data": [{"answer": 4}], "data": []}')
    assert found == [BadRow(1, rows.SAME_NAME), Row(2, {"answer": 3}), BadRow(3, rows.SAME_NAME)]


def test_parquet_gives_what_was_meant_or_is_refused(tmp_path):
    def written(*columns):
        pq.write_table(pa.table(list(columns), names=["answer"] * len(columns)), tmp_path / "a.parquet")
        return [row.values["answer"] for row in read_rows(tmp_path / "a.parquet")]

    assert written(pa.array([0.1, None, 19.95], pa.float32())) == [0.1, 19.95]
    with pytest.raises(UserError, match="the same name"):
        written([1], [2])
    with pytest.raises(UserError, match="not a readable Parquet file"):
        written(pa.array(["café".encode("latin-1")]).view(pa.string()))
