"""`fsqs.evaluate`, its metrics and the estimator."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import fsqs
from fsqs.benchmark import evaluation, metrics
from tests.toy import blobs


def test_metrics_are_scikit_learns_when_classes_are_absent():
    truth, predictions = np.random.default_rng(0).integers(6, size=(2, 60, 7))
    pairs = list(zip(truth, predictions, strict=True))
    np.testing.assert_allclose(
        metrics.macro_f1(truth, predictions, 6), [100 * f1_score(*p, average="macro") for p in pairs]
    )
    np.testing.assert_allclose(metrics.accuracy(truth, predictions), [100 * accuracy_score(*p) for p in pairs])


def test_calibration_error():
    correct = np.array([1, 1, 1, 0, 1, 0, 0, 0], bool)
    assert metrics.calibration_error(correct, np.repeat([0.75, 0.25], 4)) == 0
    assert metrics.calibration_error(correct, np.repeat([1.0, 0.5], 4)) == 25


@pytest.mark.parametrize("names", [[3, 7, -1], ["food", "chemistry", "NA"]])
def test_any_labels_go_in_and_the_same_come_out(names):
    vectors, labels = blobs(classes=3, noise=0.1)
    labels = [names[label] for label in labels]
    answers = fsqs.evaluate(torch.tensor(vectors), pd.Series(labels), episodes=4).predictions("tp")
    assert answers.predicted.tolist() == answers.label.tolist() == [labels[row] for row in answers.row]


def test_a_head_that_answers_by_position_scores_at_chance():
    def in_blocks(support, labels, query):
        return torch.eye(5).repeat_interleave(15, 0)

    def as_the_support(support, labels, query):
        return torch.eye(5)[labels.repeat_interleave(3)]

    summary = fsqs.evaluate(*blobs(), heads=[in_blocks, as_the_support], episodes=300).summary()
    np.testing.assert_allclose(summary.accuracy, 20, atol=1)


def test_answers_do_not_depend_on_batch_size_or_company(monkeypatch):
    together = fsqs.evaluate(*blobs(), heads="proto,tim,tp,pt-map", episodes=12)
    monkeypatch.setattr(evaluation, "batch_size", lambda *_: 5)
    for head in ("tp", "pt-map"):
        alone = fsqs.evaluate(*blobs(), heads=[head], episodes=12)
        assert alone.predictions(head).predicted.equals(together.predictions(head).predicted)


def test_transport_undoes_a_shift():
    vectors, labels = blobs(rows=60, noise=0.5)
    domains = np.arange(len(labels)) % 2
    vectors += 3 * domains[:, None] * np.random.default_rng(1).normal(size=16)
    shifted, unshifted = (
        fsqs.evaluate(vectors, labels, domains, shift=s, episodes=30).summary().f1 for s in (None, False)
    )
    assert shifted[0] < 80 < 95 < min(shifted[1], unshifted[0])


def test_results_can_be_saved_and_loaded():
    results = fsqs.evaluate(*blobs(), episodes=5)
    results.save("run")
    assert fsqs.Results.load("run").report("csv") == results.report("csv")


def test_bad_vectors_and_labels_are_refused():
    vectors, labels = blobs()
    with pytest.raises(fsqs.FsqsError, match="320 vectors, so labels"):
        fsqs.evaluate(vectors, labels[1:])
    for missing in (None, np.nan, pd.NA):
        with pytest.raises(fsqs.FsqsError, match="Row 319 of the labels"):
            fsqs.evaluate(vectors, [*labels[1:], missing])
    vectors[17, 2] = np.nan
    with pytest.raises(fsqs.FsqsError, match="Row 17 of the vectors"):
        fsqs.evaluate(vectors, labels)


def test_a_head_that_returns_nan_is_refused():
    with pytest.raises(fsqs.FsqsError, match="NaN or infinite scores"):
        fsqs.evaluate(*blobs(), heads=[lambda support, labels, query: query[:, :5] * np.nan], episodes=2)


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_keeps_scikit_learns_conventions():
    failed = [
        one for one in check_estimator(fsqs.FewShotClassifier("proto"), on_fail=None) if one["status"] == "failed"
    ]
    assert [(one["check_name"], one["exception"]) for one in failed] == []
    assert cross_val_score(fsqs.FewShotClassifier(), *blobs(noise=0.5)).min() > 0.95


def test_probability_columns_and_predictions_share_one_order():
    model = fsqs.FewShotClassifier("tp").fit([[0, 1], [1, 0]], ["food", "chemistry"])
    assert model.classes_.tolist() == ["chemistry", "food"]
    assert model.predict([[0, 2]]).tolist() == ["food"]
    assert model.predict_proba([[0, 2]]).argmax() == 1


def test_the_estimator_takes_texts(tiny_model):
    model = fsqs.FewShotClassifier(encoder=str(tiny_model)).fit(["refund pls", "cancel my membership"], [7, 3])
    assert model.predict(pd.Series(["cancel my subscription", "refund pls"])).tolist() == [3, 7]
    with pytest.raises(fsqs.FsqsError, match="Row 1 .* has no text"):
        model.predict(["refund", " "])
    with pytest.raises(fsqs.FsqsError, match="labels are blank"):
        model.fit(["a", "b", "c"], ["x", "y", ""])
    with pytest.raises(fsqs.FsqsError, match="need an encoder"):
        fsqs.FewShotClassifier().fit(["a", "b"], [0, 1])
