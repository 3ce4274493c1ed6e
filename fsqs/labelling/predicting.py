"""Answering a problem's rows: with the best of some encoders and heads, or with a saved classifier."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsqs.classifier.examples import Vectors
from fsqs.classifier.frozen import FrozenClassifier
from fsqs.data.pool import Inputs
from fsqs.encoding.encoder import Encoder
from fsqs.estimator import FewShotClassifier
from fsqs.heads.framework.base import Head
from fsqs.heads.framework.catalogue import SAFE_HEAD
from fsqs.heads.framework.registry import as_head, expanded
from fsqs.labelling import preparation
from fsqs.labelling.outcome import Candidate, Outcome
from fsqs.labelling.resemblance import far_share
from fsqs.labelling.rows import Problem
from fsqs.labelling.validation import rank, validate
from fsqs.system.progress import progress

log = logging.getLogger(__name__)
_FAR_SHARE_TO_WARN = 0.05


@dataclass(frozen=True)
class Pair:
    """An encoder and a head to try, with the texts of the names if the head is to get them."""

    encoder: Encoder
    head_name: str
    head: Head
    names: Inputs | None


def pairs_of(problem: Problem, encoders: list[Encoder], heads: Any, classes: Mapping[str, str] | None) -> list[Pair]:
    """Pair every encoder with every head. Nothing is embedded yet."""
    return [
        Pair(encoder, name, head, preparation.names_to_embed(problem, encoder, head, classes))
        for encoder in encoders
        for name, head in _heads(heads).items()
    ]


def _heads(given: Any) -> dict[str, Head]:
    heads: dict[str, Head] = {}
    for one in several(given):
        if isinstance(one, str | None):
            heads |= {name: as_head(name) for name in expanded([one or SAFE_HEAD])}
        else:
            heads[getattr(one, "__name__", repr(one))] = as_head(one)
    return heads


def several(given: Any) -> list[Any]:
    """Take one encoder or head, or a list. None stands for the default."""
    return (list(given) or [None]) if isinstance(given, list | tuple) else [given]


def label_by_examples(
    problem: Problem, pairs: list[Pair], min_confidence: float, seed: int, device: str
) -> tuple[Outcome, FewShotClassifier, Encoder, Vectors]:
    """Cross-validate every pair, and label with the best. Return its classifier, encoder and rows too."""
    count = len(problem.examples)
    vectors = {
        key: preparation.embedded(problem, one) for key, one in {id(p.encoder): p.encoder for p in pairs}.items()
    }
    models, candidates = [], []
    with progress("Cross-validating", len(pairs)) as advance:
        for pair in pairs:
            own = vectors[id(pair.encoder)]
            models.append(preparation.fitted(problem, pair.encoder, pair.head, own, pair.names, device))
            rows = own[count:] if len(own) > count else None
            validation = validate(models[-1], rows, seed=seed, identities=problem.items[:count])
            candidates.append(Candidate(preparation.shown_name(pair.encoder), pair.head_name, validation))
            advance(1)
    best = rank([candidate.validation.correct for candidate in candidates])[0]
    model, pair, chosen = models[best], pairs[best], candidates[best]
    if len(pairs) > 1 and not len(chosen.validation.correct):
        log.warning("No class has two different examples to compare the encoders and heads on, so the first labels.")
        candidates = [chosen]
    if pair.head.assumes_balance:
        log.warning("%s assumes that the blank rows are spread evenly over the classes.", pair.head_name)

    rows, classes = vectors[id(pair.encoder)][count:], model.classes_.tolist()
    probabilities, unknown = np.zeros((0, len(classes))), None
    if len(rows):
        probabilities = model.predict_proba(rows)
        if problem.none_label:
            unknown = model.unknown_scores(rows)
        elif (share := far_share(model._examples(), rows)) >= _FAR_SHARE_TO_WARN:
            log.warning(
                "About %.0f%% of the rows are far from every %s, and may fit no class. Each still gets one. "
                "Pass --none-label other to label them apart.",
                *(100 * share, "example" if count else "name"),
            )
    for row, name in problem.repeated_examples().items():
        probabilities[row] *= 1e-6  # the order stays, for the runner-up
        probabilities[row, classes.index(name)] = 1
    method = f"{chosen.encoder} and {chosen.head}"
    outcome = Outcome(problem, classes, probabilities, unknown, min_confidence, method, candidates, chosen)
    return outcome, model, pair.encoder, rows


def label_by_model(problem: Problem, model: FrozenClassifier, encoder: Encoder, min_confidence: float) -> Outcome:
    """Label with a saved classifier, through the cache."""
    rows = preparation.embedded(problem, encoder)
    unknown = None if model.none_label is None else model._unknown_scores(rows)
    classes = list(map(str, model.classes_.tolist()))
    return Outcome(problem, classes, model._probabilities(rows), unknown, min_confidence, "the saved classifier")
