"""What `fsqs label` does, on Banking77 with MiniLM: 5 labelled training rows a class, the test set blank.

    python -m benchmarks.labelling

Each figure is a mean over 10 draws of the labelled rows. The logistic regression is scikit-learn's, at its
default C and at a weak penalty, which suits unit-length vectors better.
"""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

import fsqs
from fsqs.data.datasets import open_dataset, parse_dataset
from fsqs.encoding.embedding import embed
from fsqs.encoding.registry import open_encoder
from fsqs.heads.framework.catalogue import SAFE_HEAD
from fsqs.heads.framework.inference import probabilities
from fsqs.labelling.rows import Problem
from fsqs.labelling.validation import cross_validate
from fsqs.system.hardware import Hardware
from fsqs_text.texts import Texts

DRAWS = 10


def load(split: str) -> tuple[np.ndarray, np.ndarray]:
    pool = open_dataset(parse_dataset("banking77", None, 0, {"split": split}))
    return embed(open_encoder("minilm", "text", Hardware()), pool.inputs, pool.rows).vectors, pool.labels


def pick(labels: np.ndarray, counts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.concatenate([random.permutation(np.flatnonzero(labels == k))[:n] for k, n in enumerate(counts)])


def main() -> None:
    (train, train_labels), (test, test_labels) = load("train"), load("test")
    head, cpu, ranks = fsqs.head(SAFE_HEAD), torch.device("cpu"), np.arange(1, 78)
    sizes = {"all": np.full(77, 40), "Zipf": np.ceil(40 / ranks).astype(int), "half absent": 40 * (ranks % 2)}
    for name, counts in sizes.items():
        figures = []
        for seed in range(DRAWS):
            random = np.random.default_rng(seed)
            known = pick(train_labels, np.full(77, 5), random)
            blank = random.permutation(pick(test_labels, random.permutation(counts), random))
            support, labels, query, truth = train[known], train_labels[known], test[blank], test_labels[blank]
            ours = 100 * (probabilities(head, support, labels, query, cpu).argmax(1) == truth).mean()
            peers = [100 * LogisticRegression(C=C).fit(support, labels).score(query, truth) for C in (1, 100)]
            figures.append([ours, *peers])
            if name == "all":
                vectors = np.concatenate([support, query])
                problem = Problem(Texts([]), labels, (), np.arange(len(vectors)), [])
                estimate, low, high, _ = cross_validate(problem, vectors, head, seed, cpu).accuracy()
                figures[-1] += [estimate, (high - low) / 2, low <= ours <= high]
        means = np.mean(figures, axis=0)
        print(f"{name}: {SAFE_HEAD} {means[0]:.1f}; logistic regression {means[1]:.1f} (C=1), {means[2]:.1f} (C=100)")
        if name == "all":
            print(f"  estimated {means[3]:.1f} ± {means[4]:.1f}; the interval held the truth in {means[5]:.0%}")


if __name__ == "__main__":
    main()
