"""The checks that every head should pass."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from fsqs.heads.framework.base import Head
from fsqs.heads.framework.registry import as_head
from fsqs.system.user_code import describe_failure

_WAYS, _DIMENSIONS = 4, 32
_RELEASED_NAMES = {"_batch_independence": "batch company"}  # programs read these keys of `failures`
_TOLERANCE = 0.02  # in log-probability, after rounding has passed through an iterative solver


class HeadCheckError(AssertionError):
    """A head failed `check_head`. `failures` maps each failed check to its reason."""

    def __init__(self, name: str, failures: dict[str, str]) -> None:
        super().__init__("\n".join([f"{name} failed:", *(f"  {check}: {why}" for check, why in failures.items())]))
        self.failures = failures


class _Unmet(Exception):
    pass


def check_head(head: Any) -> None:
    """Raise `HeadCheckError`, listing every check that a head fails. Takes a head, a name or a function."""
    made, failures = as_head(head), {}
    for check in _CHECKS:
        name = _RELEASED_NAMES.get(check.__name__) or check.__name__.strip("_").replace("_", " ")
        try:
            check(made)
        except _Unmet as unmet:
            failures[name] = str(unmet)
        except Exception as error:
            failures[name] = describe_failure(error)
    if failures:
        raise HeadCheckError(
            head if isinstance(head, str) else getattr(head, "__name__", type(head).__name__), failures
        )


def _episodes(shots: list[int], queries: list[int], noise: float, batch: int = 3) -> tuple[Tensor, ...]:
    """Return support, labels, query and truth, with classes at equal distances and rows in random order."""
    generator = torch.Generator().manual_seed(0)
    centres = torch.linalg.qr(torch.randn(batch, _DIMENSIONS, len(shots), generator=generator))[0].mT
    parts = []
    for counts in (shots, queries):
        ordered = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
        labels = torch.stack([ordered[torch.randperm(len(ordered), generator=generator)] for _ in range(batch)])
        scatter = torch.randn(batch, len(ordered), _DIMENSIONS, generator=generator) * noise
        parts += [centres.take_along_dim(labels[..., None], 1) + scatter, labels]
    return tuple(parts)


def _hard() -> tuple[Tensor, Tensor, Tensor]:
    support, labels, query, _ = _episodes([3] * _WAYS, [5] * _WAYS, noise=0.25)
    return support, labels, query


def _run(head: Head, support: Tensor, labels: Tensor, query: Tensor) -> Tensor:
    return torch.as_tensor(head(support.clone(), labels.clone(), query.clone())).detach().float()


def _need(condition: Any, reason: str) -> None:
    if not condition:
        raise _Unmet(reason)


def _same(one: Tensor, other: Tensor, reason: str) -> None:
    one, other = (logits.log_softmax(2).clamp_min(-15) for logits in (one, other))
    _need(torch.allclose(one, other, atol=_TOLERANCE, rtol=_TOLERANCE), reason)


def _correct(head: Head, shots: list[int], queries: list[int], reason: str) -> None:
    support, labels, query, truth = _episodes(shots, queries, noise=0.02)
    _need(_run(head, support, labels, query).argmax(2).equal(truth), reason)


def _shapes(head: Head) -> None:
    for batch, ways, shots in ((1, 2, 1), (3, 5, 2)):
        shape = list(_run(head, *_episodes([shots] * ways, [3] * ways, 0.2, batch)[:3]).shape)
        _need(
            shape == [batch, 3 * ways, ways],
            f"it returned {shape}, not [B, Q, K] = {[batch, 3 * ways, ways]}",
        )


def _finite_scores(head: Head) -> None:
    support, labels, query = _hard()
    first = torch.tensor([0])
    cases = {
        "ordinary vectors": (support, query),
        "identical vectors": (torch.ones_like(support), torch.ones_like(query)),
        "vectors that are all zero": (0 * support, 0 * query),
        "a zero vector": (support.index_fill(1, first, 0), query.index_fill(1, first, 0)),
        "large vectors": (1000 * support, 1000 * query),
    }
    for name, (one, other) in cases.items():
        _need(_run(head, one, labels, other).isfinite().all(), f"it gives NaN or infinity on {name}")


def _refuses_nan(head: Head) -> None:
    support, labels, query = _hard()
    query[1, 2, 0] = torch.nan
    try:
        head(support, labels, query)
    except ValueError:
        return
    raise _Unmet("it accepts a vector that holds NaN; implement `scores`, and leave `__call__` as it is")


def _unchanged_inputs(head: Head) -> None:
    given = _hard()
    head(*given)
    _need(all(map(torch.equal, given, _hard())), "it writes to its inputs")


def _repeatable(head: Head) -> None:
    _same(_run(head, *_hard()), _run(head, *_hard()), "a second call gives other scores")


def _inference_mode(head: Head) -> None:
    with torch.inference_mode():
        inside = _run(head, *_hard())
    _same(inside, _run(head, *_hard()), "its scores change under torch.inference_mode()")


def _row_order(head: Head) -> None:
    support, labels, query = _hard()
    usual = _run(head, support, labels, query)
    _same(usual, _run(head, support.flip(1), labels.flip(1), query), "the support's order changes its scores")
    _same(usual, _run(head, support, labels, query.flip(1)).flip(1), "the queries' order changes their scores")


def _class_order(head: Head) -> None:
    support, labels, query = _hard()
    renamed = _run(head, support, (labels + 1) % _WAYS, query)
    _same(_run(head, support, labels, query).roll(1, 2), renamed, "renumbering the classes changes their scores")


def _batch_independence(head: Head) -> None:
    support, labels, query = _hard()
    support[1:], query[1:] = 3 * support[1:] + 1, 3 * query[1:] + 1
    alone = _run(head, support[:1], labels[:1], query[:1])
    _same(alone, _run(head, support, labels, query)[:1], "an episode's scores depend on the others in its batch")


def _inductive(head: Head) -> None:
    if not head.transductive:
        support, labels, query = _hard()
        changed = _run(head, support, labels, torch.cat([query[:, :2], 2 * query[:, 8:] + 0.5], dim=1))
        reason = "a query's scores depend on the other queries; declare `transductive = True`"
        _same(_run(head, support, labels, query)[:, :2], changed[:, :2], reason)


def _separable_classes(head: Head) -> None:
    for shots in (1, 5):
        _correct(head, [shots] * _WAYS, [5] * _WAYS, f"it errs on well separated classes, at {shots} shots")
    support, labels = torch.tensor([[[-1.0, 0], [0, -1]]]), torch.tensor([[0, 1]])
    answers = _run(head, support, labels, support.repeat(1, 2, 1)).argmax(2)
    _need(answers.equal(labels.repeat(1, 2)), "it can't tell (-1, 0) from (0, -1)")


def _few_queries(head: Head) -> None:
    advice = "; `inductive_form` can name a head for that case"
    _correct(head, [3] * _WAYS, [0, 0, 1, 0], f"it errs on a lone query{advice}")
    _correct(head, [3] * _WAYS, [0, 2, 0, 1], f"it errs with fewer queries than classes{advice}")


def _unequal_shots(head: Head) -> None:
    _correct(head, [1, 5, 2, 4], [5] * _WAYS, "it errs on well separated classes with unequal shots")


def _skewed_queries(head: Head) -> None:
    if not head.assumes_balance:
        reason = "it errs on 9 queries of one class and 1 of another; declare `assumes_balance = True`"
        _correct(head, [5, 5], [9, 1], reason)


_CHECKS: tuple[Callable[[Head], None], ...] = (
    _shapes,
    _finite_scores,
    _refuses_nan,
    _unchanged_inputs,
    _repeatable,
    _inference_mode,
    _row_order,
    _class_order,
    _batch_independence,
    _inductive,
    _separable_classes,
    _few_queries,
    _unequal_shots,
    _skewed_queries,
)
