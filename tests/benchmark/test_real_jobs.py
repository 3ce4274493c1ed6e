"""Unknown rows, class names and whole splits, from the episodes to the report."""

import hashlib
import json
import os
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve, roc_auc_score

import fsqs
from fsqs.benchmark import evaluation, metrics
from fsqs.data.class_names import class_texts
from tests.toy import blobs, csv_rows, write_image_folders

FIXED = {"support_split": "train_5", "query_split": "test"}


@pytest.mark.parametrize("levels", [4, 1000])
def test_detection_metrics_are_scikit_learns(levels):
    random = np.random.default_rng(0)
    unknown = random.permuted(np.tile(np.arange(50) < 20, (30, 1)), axis=1)
    scores = random.integers(levels, size=unknown.shape) + unknown * (levels // 4)
    found = metrics.detection(unknown, scores.astype(np.float32))
    for episode, pair in enumerate(zip(unknown, scores, strict=True)):
        precision, recall, _ = precision_recall_curve(*pair)
        expected = roc_auc_score(*pair), average_precision_score(*pair), precision[recall >= 0.9][-1]
        np.testing.assert_allclose([values[episode] / 100 for values in found.values()], expected)


def test_scores_are_over_the_known_queries_and_unknown_ones_are_ranked(cli, npz):
    cli("run --dataset blobs.npz --heads proto,knn --unknown 0.4 --episodes 1 --out run")
    rows, results = csv_rows(cli("report run --format csv").out), fsqs.Results.load("run")
    for row in rows:
        answers = results.predictions(row["head"])
        known = answers[answers.label.notna()]
        assert len(known) == 0.6 * len(answers)
        assert float(row["f1"]) == pytest.approx(100 * f1_score(known.label, known.predicted, average="macro"), 1e-5)
        assert float(row["accuracy"]) == pytest.approx(100 * (known.label == known.predicted).mean(), 1e-5)
        assert float(row["auroc"]) == pytest.approx(
            100 * roc_auc_score(answers.label.isna(), answers.unknown_score), 1e-5
        )
    by_confidence = results.predictions("proto").sort_values("unknown_score").confidence
    assert by_confidence.is_monotonic_decreasing
    assert "P@90" in cli("report run").out


def test_the_interval_over_queries_is_the_bootstraps():
    random = np.random.default_rng(0)
    truth = random.choice(4, 600, p=[0.6, 0.25, 0.1, 0.05])
    predictions = np.where(random.random(600) < 0.7, truth, random.integers(4, size=600))
    values, again = metrics.macro_f1_by_query(truth, predictions, 4), random.integers(600, size=(2000, 600))
    assert values.mean() == pytest.approx(100 * f1_score(truth, predictions, average="macro"))
    assert values.std() / 600**0.5 == pytest.approx(
        metrics.macro_f1(truth[again], predictions[again], 4).std(), rel=0.06
    )


def test_heads_get_the_names_of_their_own_classes():
    vectors, labels = blobs(noise=0.3)
    names = {label: vectors[labels == label].mean(0) for label in range(8)}
    alone = {"heads": "names+proto", "shots": 0, "episodes": 5}
    assert fsqs.evaluate(vectors, labels, names=names, **alone).summary().accuracy[0] == 100
    with pytest.raises(fsqs.FsqsError, match="no vector for the class 7"):
        fsqs.evaluate(vectors, labels, names=dict(list(names.items())[:7]), **alone)


def test_names_come_from_the_encoder_and_are_part_of_the_key(cli, tiny_model):
    Path("t.csv").write_text(
        "text,label\n"
        + "".join(f"{word} {i},{label}\n" for i in range(9) for word, label in [("refund", "A"), ("cancel", "B")])
    )
    run = f"run --dataset t.csv --encoder {tiny_model} --heads names+proto --names --shots 0 --queries 9 --out run"
    for meanings, accuracy in (("A,refund 1\nB,cancel 1", "100.00"), ("B,refund 1\nA,cancel 1", " 0.00")):
        Path("classes.csv").write_text(f"name,description\n{meanings}\n")
        assert f"{accuracy} ± 0.00" in cli(run, "--classes", "classes.csv").out
    Path("classes.csv").write_text("name,description\nA,refund\nC,cancel\n")
    assert "'C'" in cli(run, "--classes", "classes.csv", status=1).err


def test_names_are_refused_where_nothing_can_embed_them(cli, npz):
    assert "names={class: vector}" in cli("run --dataset blobs.npz --names", status=1).err
    write_image_folders(Path("photos"), "pq")
    model = Path(__file__).parents[1] / "frozen/v1/model.safetensors"
    assert "class names" in cli("run --dataset photos --shots 1 --queries 1 --names --encoder", model, status=1).err


def test_images_have_splits_and_regimes(cli):
    write_image_folders(Path("photos/train"), "pq", count=2)
    write_image_folders(Path("photos/test"), "pqr", domains=["dusk"], count=3)
    model = Path(__file__).parents[1] / "frozen/v1/model.safetensors"
    results = fsqs.run(datasets="photos", encoders=model, heads="proto", support_split="train", query_split="test")
    assert results.predictions("proto").label.fillna("?").value_counts().to_dict() == {"p": 3, "q": 3, "?": 3}
    assert results.cells[0].episodes.support.shape == (1, 8)


@pytest.mark.parametrize(
    ("name", "ways", "queries"), [("banking77", 77, 3080), ("clinc150", 150, 4500), ("hwu64", 64, 1076)]
)
def test_the_fixed_splits_are_one_shuffled_episode_of_all_their_rows(data_dir, name, ways, queries):
    class Checksums(fsqs.Encoder):
        def fingerprint(self):
            return {"model": "checksums"}

        def encode(self, inputs):
            yield fsqs.Encoded(
                range(len(inputs)),
                np.array([list(hashlib.sha256(text.encode()).digest()) for text in inputs[:]], np.float32),
            )

    results = fsqs.run(datasets=name, encoders=Checksums(), heads="proto", data_dir=data_dir, seeds=[0, 1], **FIXED)
    episodes, [row, _] = results.cells[0].episodes, results.summary().to_dict("records")
    assert (episodes.support.shape, episodes.query.shape) == ((1, 5 * ways), (1, queries))
    assert len(set(episodes.query[0])) == queries
    assert (np.diff(episodes.query_labels) == 0).mean() < 0.05
    assert (row["ways"], row["shots"], row["episodes"]) == (ways, 5, 1)
    assert row["accuracy_ci95"] == pytest.approx(
        1.96 * (row["accuracy"] * (100 - row["accuracy"]) / queries) ** 0.5, rel=0.01
    )
    assert f"{row['accuracy']:.2f} ± {row['accuracy_ci95']:.2f}" in results.report()


def test_built_in_names_are_words_and_rows_can_be_excluded(data_dir):
    assert "face with tears of joy" in class_texts(fsqs.load_dataset("tweeteval", split="val", data_dir=data_dir))
    whole = fsqs.load_dataset("massive", split="test", per_class=0, data_dir=data_dir)
    assert "smart home hue light dim" in class_texts(whole)
    kept = fsqs.load_dataset("massive", split="test", per_class=0, exclude="hwu64(split=test)", data_dir=data_dir)
    theirs = set(fsqs.load_dataset("hwu64", split="test", data_dir=data_dir).inputs.texts)
    assert not theirs.isdisjoint(whole.inputs.load(whole.rows))
    assert theirs.isdisjoint(kept.inputs.load(kept.rows))
    assert len(set(np.bincount(kept.domains))) == 1


def test_each_axis_gets_a_plot_and_a_collapse_a_warning(npz):
    class Frail(fsqs.Head):
        def scores(self, task):
            return fsqs.head("proto").scores(task)

        def warning(self, ways, shots):
            return f"It fails at {ways} ways."

    axes = {"queries": [2, 4], "present": ["all", 2], "unknown": [0, 0.2], "label_noise": [0, 0.2]}
    results = fsqs.run(datasets="blobs.npz", heads=Frail(), episodes=2, **axes)
    page = results.report("html")
    for words in ("number of queries", "absent classes", "unknown rows cost", "wrong labels cost", "fails at 5 ways"):
        assert words in page
    assert json.loads(results.report("json"))["cells"][0]["notes"] == ["It fails at 5 ways."]


def test_an_interrupted_run_keeps_its_cells_and_its_answers_so_far(npz, monkeypatch):
    Path("my.py").write_text(
        "import fsqs, os\n"
        "class Slow(fsqs.Head):\n"
        "    def scores(self, task):\n"
        "        os.environ['CALLS'] += '.'\n"
        "        if len(os.environ['CALLS']) == 8: raise KeyboardInterrupt\n"
        "        return fsqs.head('tp').scores(task)\n"
    )
    monkeypatch.setenv("CALLS", "")
    monkeypatch.setattr(evaluation, "batch_size", lambda *_: 2)
    monkeypatch.setattr(evaluation, "_next_group", lambda waiting, seconds: list(waiting)[:1])
    monkeypatch.setattr(evaluation.time, "monotonic", count(step=evaluation.SECONDS_AT_RISK + 1).__next__)
    keys = {"datasets": "blobs.npz", "episodes": 20, "unknown": 0.2}
    with pytest.raises(KeyboardInterrupt):
        fsqs.run(**keys, heads="proto,my.py:Slow", out="run")
    assert list(fsqs.Results.load("run").summary()["head"]) == ["proto"]
    resumed = fsqs.run(**keys, heads="my.py:Slow", out="run")
    assert len(os.environ["CALLS"]) == 8 + 3
    assert resumed.predictions("my.py:Slow").equals(fsqs.run(**keys, heads="tp").predictions("tp"))
    assert not list(Path("run/unfinished").iterdir())


def test_heads_are_grouped_by_the_time_that_they_need():
    def timed(seconds):
        return evaluation.Answers(torch.empty(11, 1), None, seconds, done=1)

    assert evaluation._next_group(dict(enumerate(map(timed, [0.3, 0.4, 0.2, 0.01]))), 8) == [0, 1]
    assert evaluation._next_group({3: timed(5), 4: timed(0)}, 8) == [3]


def test_a_very_long_vector_is_named(caplog):
    vectors, labels = blobs()
    vectors[17] *= 30
    fsqs.evaluate(vectors, labels, episodes=30)
    assert "(counting from 0): 17." in caplog.text
