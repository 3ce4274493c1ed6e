"""A head as a scikit-learn classifier."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fsqs.classifier.answering import answer, answering_head
from fsqs.classifier.base import Classifier
from fsqs.classifier.coverage import check_count, choose_rows
from fsqs.classifier.examples import Examples, Vectors
from fsqs.classifier.familiarity import Familiarity
from fsqs.classifier.frozen import FrozenClassifier
from fsqs.data.pool import Rows
from fsqs.heads.framework.registry import as_head
from fsqs.system.hardware import Hardware


class FewShotClassifier(Classifier):
    """Classifies vectors or, if it has an `encoder`, texts or images.

    A transductive head uses all the rows of one `predict` call together, and so does the threshold for `none_label`.
    Pass the rows at once, or `freeze` the classifier.

    Args:
        head: A name or a head. `set_params` and `GridSearchCV` reach its settings, as in `head__epsilon`.
        encoder: A name or an `Encoder`. Its model stays loaded. Images are paths, PIL images or arrays.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        precision: The precision of the encoder's arithmetic.
        blank_label: The label of rows that `fit` is to leave out, such as the -1 of semi-supervised estimators.
        classes: Every class's name, or a dict from each name to its description. A class then needs no example.
            Without an encoder, the dict gives the vector of each name.
        none_label: The label to give rows that fit no class. Examples may have it too.

    Attributes:
        classes_: The sorted labels, with `none_label` among them.
    """

    # Estimators that an earlier release stored lack these.
    names_: Vectors | None = None
    none_: int | None = None

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Keep the rows `X` and their labels `y`, of any sortable type. With `classes`, both may be left out."""
        self.classes_, examples = self._read_examples(X, y)
        self.support_, self.labels_ = examples.vectors, examples.labels
        self.names_, self.none_ = examples.names, examples.none
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a row for each of `X`, and a column per class, in the order of `classes_`."""
        check_is_fitted(self, "support_")
        return self._probabilities(self._vectors(X))

    def unknown_scores(self, X: Any) -> NDArray[np.float64]:
        """Return a score for each row of `X`, higher for rows that fit no class.

        It falls as the row, and its neighbours in `X`, come closer to a class. So compare only the scores of one
        call. Beside a single class, it is the probability of `none_label`.
        """
        examples, rows = self._examples(), self._vectors(X)
        if self.none_label is not None and examples.none is None:
            return self._probabilities(rows)[:, self.classes_.tolist().index(self.none_label)]
        return 1 - Familiarity.among(examples, rows)(rows)

    def suggest(self, X: Any, count: int, *, seed: int = 0) -> Rows:
        """Return the positions of the rows that are most worth labelling, the best first. It needs no `fit`.

        Args:
            X: The unlabelled rows.
            count: How many to choose. Fewer come back if there are fewer distinct rows that aren't examples.
            seed: Seeds the sample that stands for more than 10,000 distinct rows.
        """
        check_count(count)
        rows = self._vectors(X)
        if not hasattr(self, "support_"):
            return choose_rows(rows, count, rows[:0], None, seed)
        # Names alone say too little about which rows are doubtful.
        return choose_rows(rows, count, self.support_, self._probabilities if len(self.support_) else None, seed)

    def freeze(self, X: Any = None) -> FrozenClassifier:
        """Learn from the unlabelled rows `X` once, and return a classifier that answers each row alone."""
        examples = self._examples()
        rows = examples.vectors[:0] if X is None else self._vectors(X)
        frozen = FrozenClassifier(**self.get_params(deep=False))
        for name in vars(self).keys() & {"_opened", "n_features_in_", "feature_names_in_"}:
            setattr(frozen, name, getattr(self, name))
        return frozen._learn(self.classes_, examples, rows)

    def _examples(self) -> Examples:
        check_is_fitted(self, "support_")
        return Examples(self.support_, self.labels_, len(self.classes_), self.names_, self.none_)

    def _probabilities(self, rows: Vectors) -> NDArray[np.float64]:
        examples = self._examples()
        head = answering_head(as_head(self.head), examples, len(rows))
        return answer(head, examples, rows, Hardware(self.device).torch_device())
