"""Labelling the blank rows of a table, or the files in a folder."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from fsqs.classifier.examples import Vectors
from fsqs.classifier.frozen import FrozenClassifier, load_classifier
from fsqs.data.pool import Inputs
from fsqs.data.tables import check_cells
from fsqs.data.tables.class_list import Classes, read_classes
from fsqs.encoding.encoder import Encoder
from fsqs.errors import FsqsError
from fsqs.estimator import FewShotClassifier
from fsqs.heads.framework.base import Head
from fsqs.heads.framework.catalogue import SAFE_HEAD
from fsqs.heads.framework.registry import as_head, expanded
from fsqs.labelling import preparation
from fsqs.labelling.auditing import Audit
from fsqs.labelling.columns import Column, added_columns, write_labelled
from fsqs.labelling.outcome import Candidate, Outcome
from fsqs.labelling.resemblance import far_share
from fsqs.labelling.rows import Problem
from fsqs.labelling.sources import Reader, Source, listed
from fsqs.labelling.summary import summarise
from fsqs.labelling.validation import Validation, rank, validate
from fsqs.system.hardware import Hardware
from fsqs.system.locations import user_path
from fsqs.system.naming import parse_name
from fsqs.system.progress import progress
from fsqs.system.wording import printable

log = logging.getLogger(__name__)
_FAR_SHARE_TO_WARN = 0.05


@dataclass(frozen=True)
class Labelling:
    """What `label` did.

    Attributes:
        summary: What `fsqs label` prints.
        columns: The added columns by name, each with a value or None for every row.
        validation: The cross-validation of the encoder and head that labelled.
        audit: The measurements on the audited sample.
    """

    summary: str
    columns: dict[str, Column] = field(default_factory=dict, repr=False)
    validation: Validation | None = field(default=None, repr=False)
    audit: Audit | None = field(default=None, repr=False)


def label(
    file: Source,
    *,
    out: Source | None = None,
    examples: Source | Sequence[Source] | None = None,
    classes: Classes | None = None,
    none_label: str | None = None,
    audit: Source | None = None,
    encoder: str | Encoder | Sequence[str | Encoder] | None = None,
    heads: Any = None,
    min_confidence: float = 0,
    runner_up: bool = False,
    save: Source | None = None,
    model: Source | FrozenClassifier | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "fp32",
    overwrite: bool = False,
    dry_run: bool = False,
    **reading: Any,
) -> Labelling:
    """Label a table's blank rows, or a folder's images, as `fsqs label` does. Mistakes are refused before embedding.

    Args:
        file: A table, or a folder of images.
        out: The table to write. Its extension sets the format.
        examples: More labelled rows: tables, or folders that hold a folder per class.
        classes: Every class: a file, a list of names, or a dict from each name to its description.
        none_label: The label to give rows that fit no class.
        audit: A labelled random sample of the blank rows. It measures, and is never learnt from.
        encoder: An encoder or its name. Of several, the best in cross-validation labels.
        heads: A head or its name, or several to compare.
        min_confidence: Rows below this confidence get no label, and keep their guess in `best_guess`.
        runner_up: Whether to add each row's second likeliest label.
        save: Where to save the frozen classifier.
        model: A saved classifier to label with, in place of examples and classes.
        seed: Seeds the cross-validation.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        precision: The precision of the encoder's arithmetic.
        overwrite: Whether `out` and `save` may replace files.
        dry_run: Whether only to say what would be embedded or sent.
        **reading: `text_column`, `label_column`, `split`, `encoding` and `blank_label`.
    """
    if not 0 <= min_confidence <= 1:
        raise FsqsError(f"The least confidence must be between 0 and 1, such as 0.8, not {min_confidence}.")
    class_file = classes if isinstance(classes, Source) else None
    sources = [str(file), *listed(examples), *listed(audit), *listed(class_file)]
    out = out and preparation.check_out(out, sources, overwrite or dry_run)
    save = save and _check_save(user_path(save), [*sources, *listed(out)], overwrite or dry_run)
    reader, hardware = Reader.of(file, reading), Hardware(device, precision)
    frozen = None
    if model is not None:
        _refuse_beside_model(examples=examples, classes=classes, none_label=none_label, heads=heads, save=save)
        frozen = _saved(model, encoder, device, reader)
    described = None if classes is None else read_classes(classes, reader.reading.encoding)
    problem = _read(reader, listed(examples), described, none_label, audit, frozen, need_rows=bool(out) or not save)
    if out:
        check_cells(problem.table, Path(out))

    if frozen:
        chosen = frozen._encoder(problem.inputs.modality)
        if dry_run:
            return Labelling(preparation.describe_work(problem, chosen, None))
        outcome = _by_model(problem, frozen, chosen, min_confidence)
    else:
        encoders = [preparation.opened(one, reader.track, problem.needs_names, hardware) for one in _several(encoder)]
        pairs = _pairs(problem, encoders, _heads(heads), described)
        if dry_run:
            lines = {id(pair.encoder): preparation.describe_work(problem, pair.encoder, pair.names) for pair in pairs}
            return Labelling("\n".join(lines.values()))
        outcome, learnt, chosen, rows = _by_examples(problem, pairs, min_confidence, seed, device)
    _check_sample(outcome)

    columns, done = added_columns(outcome, runner_up), []
    if out:
        write_labelled(problem.table, columns, Path(out))
        done.append(f"Wrote {out}.")
    if save:
        learnt.freeze(rows if len(rows) else None).set_params(encoder=chosen).save(save)
        done.append(f"Saved the classifier as {save}.")
    summary = printable("\n".join([*summarise(outcome), *done]))
    return Labelling(summary, columns, outcome.chosen.validation if outcome.chosen else None, outcome.audit)


@dataclass(frozen=True)
class _Pair:
    encoder: Encoder
    head_name: str
    head: Head
    names: Inputs | None


def _check_save(path: Path, sources: Sequence[str], overwrite: bool) -> Path:
    if path.is_dir():
        raise FsqsError(f"{path} is a folder. Name a file to save, such as {path / 'tags.fsqs'}.")
    if any(path.resolve() == user_path(parse_name(source)[0]).resolve() for source in sources):
        raise FsqsError(
            f"{path} is one of this command's tables. Save the classifier as another file, such as tags.fsqs."
        )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FsqsError(f"Cannot write {path}: {folder} is not a writable folder. Choose another place.")
    if path.exists() and not overwrite:
        raise FsqsError(f"{path} exists. Choose another --save, or pass --overwrite.")
    return path


def _refuse_beside_model(**given: Any) -> None:
    for name, value in given.items():
        if value:
            flag = f"--{name.replace('_', '-')}"
            raise FsqsError(f"A saved classifier learns nothing more. Leave out {flag}, or leave out --model.")


def _saved(model: Source | FrozenClassifier, encoder: Any, device: str, reader: Reader) -> FrozenClassifier:
    if not isinstance(model, FrozenClassifier):
        model = load_classifier(model, encoder=_several(encoder)[0], device=device)
    modality = "vectors" if model.encoder is None else model._encoder(None).modality
    if modality not in (None, reader.track.modality):
        raise FsqsError(
            f"The classifier takes {modality}, and {reader.source} holds {reader.track.modality} data. Use one that "
            "was made from the same kind."
        )
    return model


def _read(
    reader: Reader,
    examples: list[str],
    classes: Mapping[str, str] | None,
    none_label: str | None,
    audit: Source | None,
    frozen: FrozenClassifier | None,
    need_rows: bool,
) -> Problem:
    labelled = [reader.labelled(source, "--examples") for source in examples]
    sample = reader.labelled(audit, "--audit") if audit else None
    need_labels = not (labelled or classes or frozen)
    table = reader.rows(need_labels)
    if need_labels and not any(table.labels):
        raise FsqsError(
            f"No row of {table.name} has a label. Label a few rows of each class, which `fsqs suggest` can choose, "
            "or name the classes with --classes."
        )
    if frozen:
        none_label = None if frozen.none_label is None else str(frozen.none_label)
        names = list(map(str, frozen.classes_.tolist()))
        problem = Problem.of(table, reader.track, classes=names, none_label=none_label, audit=sample, learning=False)
    else:
        problem = Problem.of(table, reader.track, labelled, classes, none_label, sample)
    if len(problem.named_classes) < 2 and not frozen:
        only = problem.classes[0] if problem.classes else problem.none_label
        if classes:
            raise FsqsError(f"--classes names only {only!r}. Give at least two classes, one on each line.")
        raise FsqsError(f"Every labelled row is {only!r}. Label a few rows of each of the other classes.")
    if need_rows and not problem.blank_rows:
        raise FsqsError(
            f"No row of {table.name} has a text and a blank label, so there is nothing to label. To measure "
            "heads on labelled rows, use `fsqs run --dataset`."
        )
    return problem


def _several(given: Any) -> list[Any]:
    return list(given) or [None] if isinstance(given, list | tuple) else [given]


def _heads(given: Any) -> dict[str, Head]:
    heads: dict[str, Head] = {}
    for one in _several(given):
        if isinstance(one, str | None):
            heads |= {name: as_head(name) for name in expanded([one or SAFE_HEAD])}
        else:
            heads[getattr(one, "__name__", repr(one))] = as_head(one)
    return heads


def _pairs(
    problem: Problem, encoders: list[Encoder], heads: Mapping[str, Head], classes: Mapping[str, str] | None
) -> list[_Pair]:
    return [
        _Pair(encoder, name, head, preparation.names_to_embed(problem, encoder, head, classes))
        for encoder in encoders
        for name, head in heads.items()
    ]


def _by_examples(
    problem: Problem, pairs: list[_Pair], min_confidence: float, seed: int, device: str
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


def _by_model(problem: Problem, model: FrozenClassifier, encoder: Encoder, min_confidence: float) -> Outcome:
    rows = preparation.embedded(problem, encoder)
    unknown = None if model.none_label is None else model._unknown_scores(rows)
    classes = list(map(str, model.classes_.tolist()))
    return Outcome(problem, classes, model._probabilities(rows), unknown, min_confidence, "the saved classifier")


def _check_sample(outcome: Outcome) -> None:
    is_sampled = np.isin(np.arange(len(outcome.confidence)), list(outcome.problem.audited))
    sampled, others = outcome.confidence[is_sampled], outcome.confidence[~is_sampled]
    if len(sampled) and len(others) and mannwhitneyu(sampled, others).pvalue < 1e-3:
        log.warning(
            "The audited rows seem to be no random sample, as their confidence differs from the others'. The audit's "
            "figures may be far off. Draw a sample with `fsqs suggest --random`."
        )
