"""A classifier that has learnt from unlabelled rows once, and now answers each row alone."""

from __future__ import annotations

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from fsqs.classifier import model_file
from fsqs.classifier.answering import answering_head, known_probabilities, with_none
from fsqs.classifier.base import Classifier
from fsqs.classifier.closeness import References
from fsqs.classifier.examples import Examples, Vectors
from fsqs.classifier.familiarity import Familiarity
from fsqs.classifier.threshold import Threshold, choose_threshold
from fsqs.data.pool import Inputs
from fsqs.encoding.embedding import embed_uncached
from fsqs.encoding.encoder import Encoder
from fsqs.errors import FsqsError
from fsqs.heads.framework.registry import as_head
from fsqs.heads.solvers.logistic import fit_logistic
from fsqs.system.hardware import Hardware
from fsqs.system.locations import user_path

_MOST_ROWS = 20_000
_C_OF_EXAMPLES, _C_OF_ROWS = 100.0, 10.0
"""The inverse penalty lies between these, in the proportion of the examples to the rows, whose labels are noisy."""


class FrozenClassifier(Classifier):
    """A linear classifier that is fitted to the examples, and to a head's answers for unlabelled rows.

    Make one with `FewShotClassifier.freeze` or `load_classifier`. A row's answer depends on no other row. Predicting
    keeps the encoder loaded, and neither reads nor writes the cache. The parameters `head`, `encoder`, `device`,
    `precision`, `blank_label`, `classes` and `none_label` are those of `FewShotClassifier`.

    Attributes:
        classes_: The sorted labels.
        coef_: The weights [K, D] of the classes, without `none_label`.
        intercept_: Their biases [K].
    """

    def fit(self, X: Any = None, y: Any = None, unlabelled: Any = None) -> Self:
        """Learn from the rows `X` with their labels `y`, and from any `unlabelled` rows."""
        classes, examples = self._read_examples(X, y)
        return self._learn(classes, examples, examples.vectors[:0] if unlabelled is None else self._vectors(unlabelled))

    def _learn(self, classes: NDArray[Any], examples: Examples, rows: Vectors) -> Self:
        device, known = Hardware(self.device).torch_device(), examples.known()
        if len(rows) > _MOST_ROWS:
            rows = rows[np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]]
        points, targets = [known.vectors], [np.eye(known.classes)[known.labels]]
        if known.names is not None:
            needed = ~np.isin(np.arange(known.classes), known.labels) | (not len(rows))
            points.append(known.names[needed])
            targets.append(np.eye(known.classes)[needed])
        fits = np.ones(len(rows), bool)
        self.none_: tuple[int, Familiarity, Threshold] | None = None
        if examples.none is not None:
            familiarity = Familiarity.among(examples, rows)
            threshold = choose_threshold(familiarity, rows)
            self.none_, fits = (examples.none, familiarity, threshold), familiarity(rows) >= threshold.closeness
        labelled = sum(map(len, points))
        if len(rows):
            head = answering_head(as_head(self.head), examples, len(rows))
            points.append(rows[fits])
            sharpened = known_probabilities(head, examples, rows, device)[fits] ** 2
            targets.append(sharpened / sharpened.sum(1, keepdims=True))
        c = float(np.average([_C_OF_EXAMPLES, _C_OF_ROWS], weights=[labelled, fits.sum()]))
        self.coef_, self.intercept_ = _fit_linear(np.concatenate(points), np.concatenate(targets), c, device)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a row for each of `X`, and a column per class, in the order of `classes_`."""
        return self._probabilities(self._fresh_vectors(X))

    def _probabilities(self, vectors: Vectors) -> NDArray[np.float64]:
        if vectors.shape[1] != self.coef_.shape[1]:
            raise FsqsError(
                f"The vectors have {vectors.shape[1]} dimensions, and the classifier was made for "
                f"{self.coef_.shape[1]}. Use the encoder that it was made with."
            )
        known = softmax(vectors @ self.coef_.T + self.intercept_, axis=1)
        if not self.none_:
            return known
        none, familiarity, threshold = self.none_
        return with_none(known, none, familiarity(vectors), threshold)

    def unknown_scores(self, X: Any) -> NDArray[np.float64]:
        """Return a score for each row of `X`, higher for rows that fit no class. It needs a `none_label`."""
        return self._unknown_scores(self._fresh_vectors(X))

    def _unknown_scores(self, vectors: Vectors) -> NDArray[np.float64]:
        if self.none_:
            return 1 - self.none_[1](vectors)
        if self.none_label is None:
            raise FsqsError("Only a classifier that was frozen with a none_label has unknown scores.")
        return self._probabilities(vectors)[:, self.classes_.tolist().index(self.none_label)]

    def _fresh_vectors(self, X: Any) -> Vectors:
        check_is_fitted(self, "coef_")
        inputs = self._inputs(X, fitting=False)
        if isinstance(inputs, Inputs):
            return embed_uncached(self._encoder(inputs.modality), inputs, np.arange(len(X)))
        return inputs

    def save(self, path: str | Path) -> None:
        """Write the classifier to `path`, for `load_classifier`. The file holds no code and no key."""
        check_is_fitted(self, "coef_")
        record: dict[str, Any] = {"classes": self.classes_.tolist(), "none": None, "threshold": None, "encoder": None}
        arrays: dict[str, NDArray[Any]] = {"weights": self.coef_, "biases": self.intercept_}
        if self.encoder is not None:
            record["encoder"] = model_file.encoder_record(self._encoder(None))
        if self.none_label is not None:
            record["none"] = record["classes"].index(self.none_label)
        if self.none_:
            _, familiarity, threshold = self.none_
            record["threshold"] = {"closeness": threshold.closeness, "width": threshold.width}
            arrays |= {f"references.{name}": array for name, array in asdict(familiarity.references).items()}
            arrays["sample"] = familiarity.sample
        model_file.write_model(user_path(path), record, arrays)


def load_classifier(
    path: str | Path, *, encoder: str | Encoder | None = None, device: str = "auto", **settings: Any
) -> FrozenClassifier:
    """Open a classifier that `FrozenClassifier.save` or `fsqs label --save` wrote.

    Args:
        path: The file.
        encoder: The encoder that it was made with, if that is your own or its folder has moved. Another is refused.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        **settings: Settings of the encoder that change no vector, such as `api_key_env`.
    """
    path = user_path(path)
    record, arrays = model_file.read_model(path)
    model = FrozenClassifier(device=device)
    try:
        model.classes_, model.coef_, model.intercept_ = np.array(record["classes"]), arrays["weights"], arrays["biases"]
        model.none_ = None
        if record["none"] is not None:
            model.none_label = record["classes"][record["none"]]
        if record["threshold"]:
            model.none_ = record["none"], _stored_familiarity(arrays), Threshold(**record["threshold"])
        described = record["encoder"] and {key: record["encoder"][key] for key in ("name", "modality", "fingerprint")}
        is_whole = model._probabilities(model.coef_[:1].astype(np.float32)).shape == (1, len(model.classes_))
    except (LookupError, TypeError, ValueError) as error:
        raise model_file.damaged(path) from error
    if not is_whole:
        raise model_file.damaged(path)
    if described:
        model.encoder = model_file.reopen_encoder(path, described, encoder, device, settings)
    elif encoder is not None or settings:
        raise FsqsError(f"{path} classifies ready-made vectors, so it takes no encoder.")
    else:
        model.n_features_in_ = model.coef_.shape[1]
    return model


def _stored_familiarity(arrays: model_file.Arrays) -> Familiarity:
    """A file may hold no centre and no sample. Its rows are then compared with the references as they are."""
    vectors = arrays["references.vectors"]
    arrays = {"references.centre": np.zeros_like(vectors[0]), "sample": vectors[:0], **arrays}
    references = References(*(arrays[f"references.{field.name}"] for field in fields(References)))
    return Familiarity(references, arrays["sample"])


def _fit_linear(
    points: Vectors, targets: NDArray[np.float64], c: float, device: torch.device
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fit logistic regression to soft targets [N, K], with a penalty that doesn't depend on the vectors' scale."""
    scale = float(np.sqrt(points.var(0, dtype=np.float64).sum())) or 1.0
    x, y = (torch.tensor(array, dtype=torch.float32, device=device)[None] for array in (points / scale, targets.T))
    weights, biases = (part[0].double().cpu().numpy() for part in fit_logistic(x, y, c))
    return weights / scale, biases[:, 0]
