"""A head as a scikit-learn classifier."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from fsqs.data.vectors import as_array, checked_vectors
from fsqs.encoding.embedding import embed
from fsqs.encoding.encoder import Encoder
from fsqs.encoding.registry import open_encoder
from fsqs.errors import FsqsError
from fsqs.heads.framework.catalogue import SAFE_HEAD
from fsqs.heads.framework.inference import probabilities
from fsqs.heads.framework.registry import as_head
from fsqs.system.hardware import Hardware
from fsqs.tracks import inputs_of

log = logging.getLogger(__name__)


class FewShotClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies vectors, or texts if it has an `encoder`.

    `head` is a name or a head, and `encoder` a name or an `Encoder`. A transductive head uses all the rows
    of one `predict` call together, so pass them at once. `fit` leaves out the rows whose label is `blank_label`,
    such as the -1 of scikit-learn's semi-supervised estimators.
    """

    blank_label: Any = None  # for estimators that were stored without one

    def __init__(
        self,
        head: Any = SAFE_HEAD,
        encoder: str | Encoder | None = None,
        device: str = "auto",
        precision: str = "fp32",
        blank_label: Any = None,
    ) -> None:
        self.head = head
        self.encoder = encoder
        self.device = device
        self.precision = precision
        self.blank_label = blank_label

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> FewShotClassifier:
        """Keep the labelled rows. Labels may be of any sortable type, and a class may have one row."""
        as_head(self.head)
        if y is None:
            raise FsqsError("FewShotClassifier requires y to be passed, but the target y is None.")
        labels = column_or_1d(as_array(y), warn=True)
        if labels.dtype != object:
            check_classification_targets(labels)
        kept = np.array([self.blank_label is None or label != self.blank_label for label in labels], dtype=bool)
        try:
            classes, codes = np.unique(labels[kept], return_inverse=True)
        except TypeError as error:
            raise FsqsError("The labels mix types, or some are missing. Fit on the labelled rows alone.") from error
        if any(isinstance(label, str) and not label.strip() for label in classes):
            raise FsqsError("Some labels are blank. Fit on the labelled rows alone, and predict the rest.")
        support = self._vectors(X, fitting=True)
        check_consistent_length(support, labels)
        if len(classes) < 2:
            raise FsqsError("The labels hold only one class. Give examples of at least two.")
        self.classes_, self.labels_, self.support_ = classes, codes, support[kept]
        if any(str(label) in ("-1", "-1.0") for label in classes):
            log.warning("The label -1 is taken as a class. If it marks rows that have no label, pass blank_label=-1.")
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a column per class, in the order of `classes_`."""
        check_is_fitted(self, "support_")
        query = self._vectors(X, fitting=False)
        return probabilities(
            as_head(self.head), self.support_, self.labels_, query, Hardware(self.device).torch_device()
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest label."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _vectors(self, X: Any, fitting: bool) -> NDArray[np.float32]:
        if self.encoder is None:
            if isinstance(X, list | tuple) and X and isinstance(X[0], str):
                raise FsqsError('Texts need an encoder, as in FewShotClassifier(encoder="minilm").')
            return checked_vectors(validate_data(self, as_array(X), reset=fitting, ensure_all_finite=False))
        encoder = self.encoder
        values = column_or_1d(np.asarray(X, dtype=object)) if getattr(X, "ndim", 1) == 2 else X
        inputs = inputs_of(values, None if isinstance(encoder, str) else encoder.modality, str(encoder))
        if isinstance(encoder, str):
            encoder = open_encoder(encoder, inputs.modality, Hardware(self.device, self.precision))
        return embed(encoder, inputs, np.arange(len(values))).vectors
