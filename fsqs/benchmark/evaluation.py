"""Episodes × vectors × heads -> predictions, in batches of bounded memory."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from fsqs.benchmark.answers import Answers
from fsqs.encoding.sources import TaskSource
from fsqs.episodes.sampler import Episodes
from fsqs.heads.composition import Composed
from fsqs.heads.framework.base import EpisodeHead, Head
from fsqs.heads.framework.inference import checked_logits
from fsqs.heads.framework.task import Task
from fsqs.system.progress import progress

_BATCH_FLOATS = {"cpu": 6_000_000, "cuda": 60_000_000}


def answer(
    source: TaskSource, episodes: Episodes, heads: Sequence[Head], device: torch.device
) -> list[Answers | Exception]:
    """Run every head on every episode. A head that fails gives its error, and the others go on."""
    shape, kind = episodes.query.shape, np.int16 if episodes.ways < 2**15 else np.int32
    outcomes: list[Answers | Exception] = [Answers(np.empty(shape, kind), np.empty(shape, np.float16)) for _ in heads]
    size = batch_size(episodes, source.floats_per_row(), device)
    with progress("Scoring episodes", len(episodes)) as advance, torch.no_grad():
        for start in range(0, len(episodes), size):
            part = slice(start, start + size)
            task = source.task(episodes[part], device)
            for index, (head, outcome) in enumerate(zip(heads, outcomes, strict=True)):
                if isinstance(outcome, Answers):
                    try:
                        _record(head, task, outcome, part)
                    except Exception as error:
                        outcomes[index] = error
            if not any(isinstance(outcome, Answers) for outcome in outcomes):
                break
            advance(len(task.labels))
    return outcomes


def batch_size(episodes: Episodes, floats_per_row: int, device: torch.device) -> int:
    """Choose how many episodes to hold at once, from the size of their vectors and their Gram matrices."""
    points = episodes.support.shape[1] + episodes.query.shape[1]
    return max(1, _BATCH_FLOATS[device.type] // (points * max(floats_per_row, min(points, 4000))))


def _record(head: Head, task: Task, answers: Answers, part: slice) -> None:
    inner = head.head if isinstance(head, Composed) else head
    if isinstance(inner, EpisodeHead) or not type(inner).__module__.startswith("fsqs."):
        # A user's head gets a copy, so that one which writes to its inputs can't spoil the others' scores.
        task = replace(task, support=task.support.clone(), labels=task.labels.clone(), query=task.query.clone())
    began = time.perf_counter()
    logits = checked_logits(head, task).detach().mT
    best, predictions = logits.max(1)
    answers.predictions[part] = predictions.cpu().numpy()
    answers.confidence[part] = (logits - best[:, None]).exp().sum(1).reciprocal().float().cpu().numpy()
    answers.seconds += time.perf_counter() - began
