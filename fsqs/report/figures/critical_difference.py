"""The critical-difference diagram of Demšar (2006)."""

from collections.abc import Iterator, Sequence
from typing import Any

from fsqs.errors import FsqsError
from fsqs.report.figures.layout import Plot, fit, new_figure, wrapped
from fsqs.report.ranks import describe_tests, rank
from fsqs.report.rows import Row

_BAR_STEP = 0.07
"""Inches between the bars. So are all heights here."""


def ranks(rows: Sequence[Row], metric: str, width: float | None, over: str) -> Iterator[Plot]:
    """Hang each head from its mean rank, and join by a bar the heads that the tests can't tell apart."""
    try:
        ranking = rank(rows, metric, over)
    except FsqsError:
        return
    figure, count, groups = new_figure(), len(ranking.mean_ranks), ranking.tied_groups()
    names = [wrapped(head, 22, 3) for head in ranking.mean_ranks]
    step, left = 0.05 + 0.12 * max(name.count("\n") + 1 for name in names), (count + 1) // 2
    top = 0.08 + _BAR_STEP * len(groups) + step / 2
    depth = top + step * (left - 0.5)
    last = max(count, 1 + ranking.critical_difference)
    axes = figure.add_subplot(xlim=(1, last), ylim=(depth, 0), yticks=[], xticks=range(1, count + 1, -(-count // 10)))
    axes.xaxis.tick_top()
    axes.spines[:].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, count))
    thin: dict[str, Any] = {"color": "k", "linewidth": 0.7, "clip_on": False}
    for place, (name, value) in enumerate(zip(names, ranking.mean_ranks.values(), strict=True)):
        on_left = place < left
        edge, height = (1, top + step * place) if on_left else (last, top + step * (count - 1 - place))
        axes.plot([value, value, edge], [0, height, height], **thin)
        text, side = (f"{name} ({value:.1f})", "right") if on_left else (f"({value:.1f}) {name}", "left")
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
    yield Plot("ranks", "Which heads rank first?", " ".join([method, *ranking.notes]), fit(figure, (2.4, depth), width))
