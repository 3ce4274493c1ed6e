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

from fsqs.classifier.frozen import FrozenClassifier, load_classifier
from fsqs.data.tables import check_cells
from fsqs.data.tables.class_list import Classes, read_classes
from fsqs.encoding.encoder import Encoder
from fsqs.errors import FsqsError
from fsqs.labelling import preparation
from fsqs.labelling.auditing import Audit
from fsqs.labelling.columns import Column, added_columns, write_labelled
from fsqs.labelling.outcome import Outcome
from fsqs.labelling.predicting import label_by_examples, label_by_model, pairs_of, several
from fsqs.labelling.rows import Problem
from fsqs.labelling.sources import Reader, Source, listed
from fsqs.labelling.summary import summarise
from fsqs.labelling.validation import Validation
from fsqs.system.hardware import Hardware
from fsqs.system.locations import user_path
from fsqs.system.naming import parse_name
from fsqs.system.wording import printable

log = logging.getLogger(__name__)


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
        outcome = label_by_model(problem, frozen, chosen, min_confidence)
    else:
        encoders = [preparation.opened(one, reader.track, problem.needs_names, hardware) for one in several(encoder)]
        pairs = pairs_of(problem, encoders, heads, described)
        if dry_run:
            lines = {id(pair.encoder): preparation.describe_work(problem, pair.encoder, pair.names) for pair in pairs}
            return Labelling("\n".join(lines.values()))
        outcome, learnt, chosen, rows = label_by_examples(problem, pairs, min_confidence, seed, device)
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
        model = load_classifier(model, encoder=several(encoder)[0], device=device)
    modality = "vector" if model.encoder is None else model._encoder(None).modality
    if modality not in (None, reader.track.modality):
        raise FsqsError(
            f"The classifier was made from {modality} data, and {reader.source} holds {reader.track.modality} data. "
            "Use one that was made from the same kind."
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
    need_labels = not (examples or classes or frozen)
    table = reader.rows(need_labels)
    labelled = [reader.labelled(source, "--examples") for source in examples]
    sample = reader.labelled(audit, "--audit") if audit else None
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


def _check_sample(outcome: Outcome) -> None:
    is_sampled = np.isin(np.arange(len(outcome.confidence)), list(outcome.problem.audited))
    sampled, others = outcome.confidence[is_sampled], outcome.confidence[~is_sampled]
    if len(sampled) and len(others) and mannwhitneyu(sampled, others).pvalue < 1e-3:
        log.warning(
            "The audited rows seem to be no random sample, as their confidence differs from the others'. The audit's "
            "figures may be far off. Draw a sample with `fsqs suggest --random`."
        )
