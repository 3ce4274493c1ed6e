"""The steps of a job. They touch no run folder, so they run the same here and on a worker."""

import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import torch

from fsqs.benchmark.answers import Answers
from fsqs.benchmark.cell import CellRecord
from fsqs.benchmark.evaluation import answer
from fsqs.data.pool import Pool, Rows
from fsqs.encoding.embedding import embed
from fsqs.encoding.encoder import Encoder
from fsqs.encoding.sources import TaskSource, VectorTable
from fsqs.episodes.sampler import Episodes
from fsqs.errors import FsqsError
from fsqs.heads.framework.base import Head
from fsqs.heads.framework.registry import HeadSpec, settings_of
from fsqs.system.hardware import Hardware
from fsqs.system.user_code import describe_failure

Outcome = tuple[CellRecord, Answers] | FsqsError
_LIBRARIES = ("fsqs-text", "torch", "numpy", "scipy", "transformers", "sentence-transformers", "pillow", "openai")


def vector_table(pool: Pool, encoder: Encoder | None, rows: Rows) -> VectorTable | None:
    """Embed the rows once. None if the encoder has no vectors outside an episode."""
    if encoder is None:
        return VectorTable(rows, pool.inputs.load(rows))  # type: ignore[arg-type]
    encoder.check(pool)
    if encoder.transductive:
        return None
    embedded = embed(encoder, pool.inputs, rows)
    return VectorTable(rows, embedded.vectors, embedded.truncated)


def score_heads(
    pool: Pool,
    encoder: Encoder | None,
    table: VectorTable | None,
    episodes: Episodes,
    specs: Sequence[HeadSpec],
    records: Sequence[CellRecord],
    hardware: Hardware,
) -> list[Outcome]:
    """Run heads on some episodes, and complete their records."""
    heads = [spec.build(encoder.trained_head() if spec.is_trained and encoder else None) for spec in specs]
    outcomes: dict[int, Outcome] = {}
    # A head's source depends on that head alone, so that its answers don't depend on the other heads.
    for afresh in (False, True):
        chosen = [index for index, head in enumerate(heads) if (head.needs_inputs or table is None) == afresh]
        if chosen:
            source = encoder.task_source(pool) if afresh and encoder else table
            assert source is not None
            drafts = [_with_encoder(records[index], encoder) for index in chosen]
            answered = score(source, episodes, [heads[index] for index in chosen], drafts, hardware)
            outcomes |= dict(zip(chosen, answered, strict=True))
    return [outcomes[index] for index in range(len(heads))]


def _with_encoder(record: CellRecord, encoder: Encoder | None) -> CellRecord:
    """Add what is known only now about a model that a suite trained, such as the hash of its weights."""
    if encoder is None:
        return record
    fingerprint = encoder.fingerprint() | record.encoder_fingerprint
    return replace(record, transductive=encoder.transductive, encoder_fingerprint=fingerprint)


def score(
    source: TaskSource, episodes: Episodes, heads: Sequence[Head], records: Sequence[CellRecord], hardware: Hardware
) -> list[Outcome]:
    """Run heads on one source."""
    device, truncated = hardware.torch_device(), source.truncated(episodes.rows())
    outcomes: list[Outcome] = []
    for head, record, answers in zip(heads, records, answer(source, episodes, heads, device), strict=True):
        if isinstance(answers, Exception):
            cause = answers if isinstance(answers, FsqsError) else describe_failure(answers)
            outcomes.append(error := FsqsError(f"The head {record.head} failed. {cause}"))
            error.__cause__ = answers
            continue
        traits = head.traits()
        completed = replace(
            record,
            head_settings=settings_of(head),
            transductive=record.transductive or traits.transductive,
            assumes_balance=traits.assumes_balance,
            paper=traits.paper,
            truncated=truncated,
            seconds=answers.seconds,
            environment=_environment(device),
        )
        outcomes.append((completed, answers))
    return outcomes


@cache
def _environment(device: torch.device) -> dict[str, str]:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else f"cpu ({platform.machine()})"
    found = {"python": platform.python_version(), "device": name, "threads": str(torch.get_num_threads())}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found
