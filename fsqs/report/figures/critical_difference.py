"""The critical-difference diagram of Demšar (2006)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fsqs.errors import FsqsError
from fsqs.report.figures.layout import Plot, fit, line_height, new_figure, wrapped
from fsqs.report.ranks import describe_tests, rank
from fsqs.report.rows import Row

_BAR_STEP = 0.07
"""Inches between the bars. So are all heights here."""
_ABOVE = 0.48


def ranks(rows: Sequence[Row], metric: str, width: float | None, over: str) -> Iterator[Plot]:
    """Hang each head from its mean rank, and join by a bar the heads that the tests can't tell apart."""
    try:
        ranking = rank(rows, metric, over)
    except FsqsError:
        return
    figure, count, groups = new_figure(), len(ranking.mean_ranks), ranking.tied_groups()
    names = [wrapped(head, 14 if width and width < 4 else 26, 6) for head in ranking.mean_ranks]
    left, top = (count + 1) // 2, 0.08 + _BAR_STEP * len(groups)
    heights = [*_heights(names[:left], top), *reversed(_heights(names[left:][::-1], top))]
    depth = max(height + line_height([name]) / 2 for name, height in zip(names, heights, strict=True))
    last = max(count, 1 + ranking.critical_difference)
    axes = figure.add_subplot(
        xlim=(1, last), ylim=(depth, -_ABOVE), yticks=[], xticks=range(1, count + 1, -(-count // 10))
    )
    axes.xaxis.tick_top()
    axes.spines[:].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, count), position=("data", 0))
    thin: dict[str, Any] = {"color": "k", "linewidth": 0.7, "clip_on": False}
    for place, (name, value) in enumerate(zip(names, ranking.mean_ranks.values(), strict=True)):
        on_left = place < left
        edge, height = 1 if on_left else last, heights[place]
        axes.plot([value, value, edge], [0, height, height], **thin)
        text, side = (f"{name} ({value:.2f})", "right") if on_left else (f"({value:.2f}) {name}", "left")
        offset = -3 if on_left else 3, 0
        axes.annotate(text, (edge, height), offset, textcoords="offset points", ha=side, va="center")
    for place, group in enumerate(groups):
        ends = [ranking.mean_ranks[group[0]], ranking.mean_ranks[group[-1]]]
        axes.plot(ends, [0.08 + _BAR_STEP * place] * 2, color="C0", linewidth=2.5, clip_on=False)
    axes.plot([1, 1 + ranking.critical_difference], [-0.28] * 2, marker="|", markersize=4, **thin)
    axes.text(1, -0.33, f"CD = {ranking.critical_difference:.2f}", va="bottom")
    method = " ".join(
        ["Mean ranks; 1 is the best. A bar joins heads that can't be told apart.", describe_tests(ranking, over)]
    )
    yield Plot(
        "ranks",
        "Which heads rank first?",
        " ".join([method, *ranking.notes]),
        fit(figure, (2.4, depth + _ABOVE), width),
    )


def _heights(names: Sequence[str], top: float) -> list[float]:
    """Return where the middle of each name falls, in a list that begins at `top`."""
    sizes = np.array([line_height([name]) for name in names])
    return (top + sizes.cumsum() - sizes / 2).tolist()
