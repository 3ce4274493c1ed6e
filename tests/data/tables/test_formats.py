"""The formats whose cells have types: JSON, Parquet, xlsx and hub datasets."""

import json
import zipfile

import datasets
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fsqs.data.tables import limits, read_table
from fsqs.errors import FsqsError, UnavailableError

RECORDS = [{"text": "a\u2028b", "label": 3}, {"text": "NA", "label": 3.0}, {"text": 7}]
COLUMNS = {"text": ["a\u2028b", "NA", 7], "label": [3, 3.0, float("nan")]}
LINES = "\n\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)


def saved(path, content):
    path.write_text(content, encoding="utf-8")
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", json.dumps(RECORDS, indent=1)),
        ("t.json", json.dumps(COLUMNS)),
        ("t.json", json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()})),
        ("t.json", json.dumps({"count": 3, "errors": [], "rows": RECORDS})),
        ("t.json", LINES),
        ("t.jsonl", LINES),
        ("t.ndjson", json.dumps(RECORDS)),
    ],
)
def test_shapes_of_json(tmp_path, name, content):
    table = read_table(saved(tmp_path / name, content))
    assert (table.texts, table.labels) == (["a\u2028b", "NA", "7"], ["3", "3", None])
    assert [type(row[1]) for row in table.rows[:2]] == [int, float]
    assert table.row_numbers == ([1, 3, 5] if content == LINES else [1, 2, 3])


JSON_FAULTS = {
    "line 2, character 9": '{"text": "a"}\n{"text":}',
    "row 2 is not an object": '[{"text": "a"}, 4]',
    "'text' twice": '[{"text": "a", "text": "b"}]',
    "differ in length": '{"text": ["a", "b"], "label": ["x"]}',
    "several lists of rows": '{"train": [{"text": "a"}], "test": [{"text": "b"}]}',
    "Keep one label per row": '[{"text": "a", "label": ["x", "y"]}]',
    "half of a character": '[{"text": "a\\ud83d", "label": "x"}]',
    "row 1 nests": '[{"text": "a", "extra": ' + "[" * 51 + "]" * 51 + "}]",
    "limit of 50 levels": "[" * 100_000,
    "longer than the limit": json.dumps([{"text": "x" * 1_000_001}]),
    "no rows": "[]",
}


@pytest.mark.parametrize("message", JSON_FAULTS)
def test_json_refusals(tmp_path, message):
    with pytest.raises(FsqsError, match=message):
        read_table(saved(tmp_path / "t.json", JSON_FAULTS[message]))


def test_parquet(tmp_path):
    pq.write_table(pa.table({"text": ["a\r\nb ", None], "class": [None, 2.0]}), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table.rows == [["a\r\nb ", None], [None, 2.0]]
    assert (table.texts, table.labels) == (["a\nb", ""], [None, "2"])


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
def test_damaged_files(tmp_path, name):
    with pytest.raises(FsqsError, match="not a readable"):
        read_table(saved(tmp_path / name, "text,label\na,b\n"))


def test_the_only_sheet_with_the_columns_is_read(tmp_path, caplog):
    rows = [["Tickets"], [], ["Text", "Label"], ["007", 3], [], ["NA", None, "note"]]
    table = read_table(workbook(tmp_path / "t.xlsx", Notes=[["Read me"], ["first"]], Data=rows))
    assert table.columns == ["Text", "Label", None]
    assert table.rows == [["007", 3, None], ["NA", None, "note"]]
    assert (table.labels, table.row_numbers) == (["3", None], [4, 6])
    assert "left out 'Notes'" in caplog.text


def test_choosing_a_sheet(tmp_path, monkeypatch):
    header = ["text", "label"]
    path = workbook(tmp_path / "t.xlsx", May=[header, ["a", "x"]], June=[header, ["b", "y"]])
    assert read_table(path, split="june").texts == ["b"]
    with pytest.raises(FsqsError, match="'May' has .*'June' has .*--split"):
        read_table(path)
    with pytest.raises(FsqsError, match="Unknown sheet 'August'"):
        read_table(path, split="August")
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(FsqsError, match="unpacks to"):
        read_table(path, split="June")


def test_formulas_give_their_saved_values(tmp_path, caplog):
    plain = workbook(tmp_path / "plain.xlsx", Data=[["text", "label"], ["=1+1", "=Y1"], ["b", "=Z1"]])
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode()
            xml = xml.replace("><f>Y1</f>", ' t="str"><f>Y1</f><v>cards</v>')
            target.writestr(name, xml.replace("><f>Z1</f>", ' t="str"><f>Z1</f>'))
    assert read_table(tmp_path / "t.xlsx").rows == [["=1+1", "cards"], ["b", None]]
    assert "3 formula(s)" in caplog.text


def test_hub_dataset(monkeypatch):
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"]))
    splits = datasets.DatasetDict(
        train=datasets.Dataset.from_dict({"text": ["a", "b"], "label": [1, 0]}, features),
        test=datasets.Dataset.from_dict({"text": ["c"], "label": [-1]}, features),
    )
    calls = []
    monkeypatch.setattr(datasets, "load_dataset", lambda *address, revision: calls.append(address) or splits)
    table = read_table("hf:org/name")
    assert (table.name, table.texts, table.labels) == ("hf:org/name", ["a", "b", "c"], ["yes", "no", None])
    assert read_table("hf:org/name:en", split="test").texts == ["c"]
    assert calls == [("org/name", None), ("org/name", "en")]
    with pytest.raises(FsqsError, match="Unknown split 'dev'"):
        read_table("hf:org/name", split="dev")
    with pytest.raises(FsqsError, match="Write hf:ORG/NAME"):
        read_table("hf:")


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (ConnectionError("offline"), UnavailableError, "Cannot fetch hf:org/name .offline"),
        (ValueError("Config name is missing.\nPick one: ['en']"), FsqsError, "name:CONFIG.*'en'"),
    ],
)
def test_hub_failures(monkeypatch, error, kind, message):
    def fail(*address, revision):
        raise error

    monkeypatch.setattr(datasets, "load_dataset", fail)
    with pytest.raises(FsqsError, match=message) as caught:
        read_table("hf:org/name")
    assert caught.type is kind
