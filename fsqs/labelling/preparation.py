"""The steps that labelling and suggesting share: checking the output, embedding, and fitting a classifier."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fsqs.classifier.examples import Vectors
from fsqs.classifier.naming import name_texts, reads_names
from fsqs.data.pool import Inputs
from fsqs.data.tables import check_output
from fsqs.encoding.embedding import embed, uncached
from fsqs.encoding.encoder import Encoder
from fsqs.encoding.registry import open_encoder
from fsqs.errors import FsqsError
from fsqs.estimator import FewShotClassifier
from fsqs.heads.framework.base import Head
from fsqs.labelling.rows import Problem
from fsqs.system.atomic import refuse_existing
from fsqs.system.hardware import Hardware
from fsqs.system.locations import user_path
from fsqs.system.naming import parse_name, with_settings
from fsqs.tracks import Track, inputs_of, tracks

log = logging.getLogger(__name__)


def check_out(out: str | Path, sources: Sequence[str], overwrite: bool) -> Path:
    """Refuse a table that can't be written, or that is one of the `sources`."""
    for source in sources:
        check_output(parse_name(source)[0], user_path(out))
    refuse_existing(user_path(out), overwrite)
    return user_path(out)


def opened(given: str | Encoder | None, track: Track, by_names: bool, hardware: Hardware) -> Encoder:
    """Make an encoder, or the track's usual one, without loading its model."""
    if isinstance(given, Encoder):
        return given
    if not (name := given or track.labelling_encoder(by_names)):
        raise FsqsError("Name an --encoder. See `fsqs list encoders`.")
    return open_encoder(str(name), track.modality, hardware)


def shown_name(encoder: Encoder) -> str:
    """Name an encoder for a summary, without the settings that only say how to reach it."""
    name, settings = parse_name(encoder.display_name or type(encoder).__name__)
    hidden = {key for track in tracks() for key, flag in track.encoder_flags.items() if flag.prefix}
    return with_settings(name, {key: value for key, value in settings.items() if key not in hidden})


def embedded(problem: Problem, encoder: Encoder) -> Vectors:
    """Return the vectors of the examples, and then of the rows to answer."""
    result = embed(encoder, problem.inputs, np.arange(len(problem.items)))
    if result.truncated.any():
        log.warning("Rows truncated to fit %s: %d.", shown_name(encoder), result.truncated.sum())
    return result.vectors


def names_to_embed(problem: Problem, encoder: Encoder, head: Head, classes: Mapping[str, str] | None) -> Inputs | None:
    """Return the texts of the classes' names, if this head is to get them."""
    if not reads_names(head, encoder, problem.named_classes, listed=classes is not None, needed=problem.needs_names):
        return None
    return inputs_of(name_texts(problem.named_classes, classes or {}), None)


def describe_work(problem: Problem, encoder: Encoder, names: Inputs | None) -> str:
    """Say what would be embedded or sent."""
    work = encoder.describe_work(uncached(encoder, problem.inputs, np.arange(len(problem.items))))
    return f"{shown_name(encoder)}: {work}{', and the names of the classes' if names else ''}"


def fitted(
    problem: Problem, encoder: Encoder, head: Head, vectors: Vectors, names: Inputs | None, device: str
) -> FewShotClassifier:
    """Fit a classifier of vectors to the examples."""
    classes = None
    if names:
        named = problem.named_classes
        classes = dict(zip(named, embed(encoder.name_encoder(), names, np.arange(len(named))).vectors, strict=True))
    model = FewShotClassifier(head, device=device, classes=classes, none_label=problem.none_label)
    return model.fit(vectors[: len(problem.examples)], [example.label for example in problem.examples])
