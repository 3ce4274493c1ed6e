"""Logistic regression against scikit-learn's."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import fsqs
from fsqs.heads.solvers.logistic import fit_logistic
from tests.heads.plain_heads import logistic
from tests.toy import episodes


@pytest.mark.parametrize(
    ("ways", "shots", "dimensions", "scale", "c"),
    [
        (2, 1, 50, 0.1, 100),
        (2, 60, 10, 0.1, 1),
        (5, 5, 100, 0.05, 100),
        (5, 5, 100, 1, 100),
        (5, 5, 100, 0.05, 0.01),
        (30, 12, 20, 0.1, 100),
    ],
)
def test_it_agrees_with_scikit_learn_in_single_precision(ways, shots, dimensions, scale, c):
    support, labels, query, _ = episodes(2, ways, shots, dimensions=dimensions, noise=2)
    support, query = scale * support + 3, scale * query + 3
    ours = fsqs.head("logistic", C=c)(support.float(), labels, query.float()).softmax(2)
    for index in range(2):
        # The bias isn't penalised, so the shift changes nothing but how slowly scikit-learn converges.
        plain = logistic(support[index].numpy() - 3, labels[index].numpy(), query[index].numpy() - 3, c)
        np.testing.assert_allclose(ours[index], np.exp(plain), atol=5e-3)


def test_repeated_rows_with_two_labels_and_a_rare_class_agree_too():
    support, _, query, _ = (part[0] for part in episodes(1, shots=5, dimensions=64))
    support, query = torch.cat([support, support[:6]]) / 12, query / 12
    labels = torch.tensor([0, 1] * 10 + [1, 1, 2, 0, 0, 0])
    ours = fsqs.head("logistic")(support[None].float(), labels[None], query[None].float())[0].softmax(1)
    np.testing.assert_allclose(ours, np.exp(logistic(support.numpy(), labels.numpy(), query.numpy())), atol=5e-3)


def test_a_targets_sum_is_its_points_weight():
    support, labels, query, _ = episodes(1, shots=10, noise=3)
    weights = torch.arange(40) % 3
    model = fit_logistic(support, fsqs.Task(support, labels, query, 4).one_hot * weights, 0.1)
    theirs = LogisticRegression(C=0.1, tol=1e-10, max_iter=1000).fit(support[0], labels[0], weights.numpy())
    np.testing.assert_allclose(model.logits(query)[0].softmax(0).T, theirs.predict_proba(query[0]), atol=5e-3)
