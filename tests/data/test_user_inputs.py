"""What users bring, from the command line and from Python."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fsqs
from tests.embedding_server import EmbeddingServer
from tests.toy import blobs, csv_rows


@pytest.fixture
def label(cli):
    with EmbeddingServer() as server:
        yield lambda arguments: cli(f"label {arguments} --encoder openai:m --base-url {server.url} --heads proto")


@pytest.mark.parametrize(("first", "again"), [("0", "0.0"), ("cards", "cards\u200b"), ("cards", "ca\u00adrds")])
def test_two_files_share_a_label_that_they_spell_differently(label, first, again):
    Path("examples.csv").write_text(f"text,label\ninvoice,{first}\nparcel,1\n", encoding="utf-8")
    Path("in.csv").write_text(f"text,label\ninvoice paid,{again}\ninvoice paid twice,\n", encoding="utf-8")
    assert "3 examples of 2 classes" in label("in.csv --examples examples.csv --out out.csv").out
    assert csv_rows(Path("out.csv").read_text("utf-8-sig"))[-1]["predicted_label"] == first


def test_a_blank_label_and_the_home_folder_on_the_command_line(label, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Path("in.csv").write_text("text,label\ninvoice,0\nparcel,1\nparcel lost,-1\n")
    label("~/in.csv --blank-label -1 --out=~/out.csv")
    assert [row["predicted_label"] for row in csv_rows(Path("out.csv").read_text("utf-8-sig"))] == ["", "", "1"]
    assert fsqs.load_dataset("~/in.csv(blank_label=-1)").class_names == ("0", "1")
    with pytest.raises(AssertionError, match="--overwrite"):
        label("~/in.csv --blank-label -1 --out=~/out.csv")


def test_a_benchmark_leaves_out_a_row_with_no_text(caplog):
    Path("in.csv").write_text("text,label\na,x\n,x\nb,y\nc,\n")
    pool = fsqs.load_dataset("in.csv")
    assert pool.inputs.texts == ["a", "b"]
    assert pool.notes == ("Rows left out for having no label: 1.", "Rows left out for having no text: 1.")
    assert "row 3 has a label but no text" in caplog.text


def test_a_folder_of_texts_is_a_dataset():
    for name in ("good", "bad"):
        Path("reviews", name).mkdir(parents=True)
        Path("reviews", name, "0.txt").write_text(f"It was {name}.")
    pool = fsqs.load_dataset("reviews")
    assert (pool.name, pool.class_names, pool.inputs.texts[0]) == ("reviews", ("bad", "good"), "It was bad.")


def test_the_estimator_takes_minus_one_as_a_class_unless_told(caplog):
    vectors, labels = np.eye(3), [0, 1, -1]
    told = fsqs.FewShotClassifier("proto", blank_label=-1).fit(vectors, labels)
    assert (told.classes_.tolist(), told.predict(vectors[:2]).tolist()) == ([0, 1], [0, 1])
    assert not caplog.records
    assert fsqs.FewShotClassifier("proto").fit(vectors, labels).classes_.tolist() == [-1, 0, 1]
    assert "blank_label=-1" in caplog.text


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_gives_the_dense_answers(kind):
    vectors, labels = blobs()
    given = vectors, kind(vectors)
    scores = [fsqs.evaluate(one, labels, heads="proto", episodes=3).summary().f1.item() for one in given]
    assert scores[0] == scores[1]
    np.testing.assert_allclose(*(fsqs.FewShotClassifier("proto").fit(one, labels).predict_proba(one) for one in given))
    with pytest.raises(fsqs.FsqsError, match="^Heads need dense.*40.0 GB.*TruncatedSVD"):
        fsqs.evaluate(kind((10_000, 1_000_000)), np.arange(10_000))
