"""The plots of the HTML page. Each answers one question, and is left out if the run can't answer it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fsqs.episodes.protocol import SETTINGS, Protocol
from fsqs.report.comparison import METRICS
from fsqs.report.rows import Row, grouped, head_names

_MAX_DOMAINS = 30
_MAX_HEAT_MAPS = 8


@dataclass(frozen=True)
class Plot:
    """A figure, with the question that it answers and how it was made."""

    question: str
    method: str
    figure: Figure


def plots(rows: Sequence[Row], metric: str) -> Iterator[Plot]:
    """Draw what the rows allow."""
    yield from _gain(rows, metric)
    for axis, setting in SETTINGS.items():
        if setting.question:
            yield from _curves(rows, metric, axis)
    yield from _shift(rows, metric)


def _regime(protocol: Protocol) -> str:
    regimes = {
        "shifted": protocol.shift,
        "skewed": protocol.imbalance or protocol.zipf or protocol.rare,
        "few present": protocol.present,
        "unknown rows": protocol.unknown,
        "skewed support": protocol.support_imbalance,
        "wrong labels": protocol.label_noise,
        "one against the rest": protocol.one_vs_rest,
        "names": protocol.names,
        "whole splits": protocol.whole_splits,
    }
    return ", ".join(name for name, applies in regimes.items() if applies) or "balanced"


def _gain(rows: Sequence[Row], metric: str) -> Iterator[Plot]:
    gains: dict[str, dict[str, list[float]]] = {}
    for family in grouped(rows, lambda row: (row.setting, row.record.encoder)).values():
        means = {row: row.scores(metric).mean() for row in family}
        inductive = [mean for row, mean in means.items() if not row.record.transductive]
        for row in (row for row in family if inductive and row.record.transductive):
            line = f"{row.record.modality}: {row.record.dataset}, {_regime(row.record.protocol)}"
            gains.setdefault(line, {}).setdefault(row.record.head, []).append(means[row] - max(inductive))
    if not gains:
        return
    lines, heads = (sorted(gains), [head for head in head_names(rows) if any(head in line for line in gains.values())])
    values = np.array([[np.mean(gains[line].get(head, np.nan)) for head in heads] for line in lines])
    figure = Figure((3.5 + 0.6 * len(heads), 1.3 + 0.3 * len(lines)), layout="constrained")
    axes, reach = figure.subplots(), float(np.clip(np.nanmax(np.abs(values)), 1, 15))
    _heat(axes, values, heads, lines, cmap="RdBu", vmin=-reach, vmax=reach)
    for (y, x), value in np.ndenumerate(values):
        if not np.isnan(value):
            axes.text(x, y, f"{value:+.1f}", ha="center", va="center", color="w" if abs(value) > 0.6 * reach else "k")
    method = f"Points of {METRICS[metric]} over the best inductive head, averaged over encoders, ways and shots."
    yield Plot("What does transduction gain?", method, figure)


def _heat(axes: Any, values: np.ndarray, columns: Sequence[str], lines: Sequence[str], **colours: Any) -> Any:
    mesh = axes.pcolormesh(np.arange(len(columns)), np.arange(len(lines)), values, shading="nearest", **colours)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(lines) - 0.5, -0.5))
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(lines)), lines)
    return mesh


def _curves(rows: Sequence[Row], metric: str, axis: str) -> Iterator[Plot]:
    """Plot each dataset along one axis, averaging only the settings that have every point of it."""
    blank: dict[str, Any] = {axis: getattr(Protocol(), axis)}
    panels = {}
    for dataset, group in grouped(rows, lambda row: row.record.dataset).items():
        points = {getattr(row.record.protocol, axis) for row in group}
        series = grouped(
            group,
            lambda r: (
                replace(r.setting, protocol=replace(r.setting.protocol, **blank)),
                r.record.encoder,
                r.record.head,
            ),
        )
        if len(points) > 1 and (whole := [r for line in series.values() if len(line) == len(points) for r in line]):
            panels[dataset] = (
                whole,
                sorted(points, key=lambda point: np.inf if point is None else point, reverse=blank[axis] is None),
            )
    if not panels:
        return
    heads, columns = head_names([row for whole, _ in panels.values() for row in whole]), min(4, len(panels))
    lines = -(-len(panels) // columns)
    figure = Figure((2.2 + 2.6 * columns, max(2.9 * lines, 0.2 * len(heads))), layout="constrained")
    handles = {}
    for index, (dataset, (whole, ordered)) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(lines, columns, index, title=dataset, ylabel=METRICS[metric])
        for head, line in grouped(whole, lambda row: row.record.head).items():
            at = grouped(line, lambda row: getattr(row.record.protocol, axis))
            means = [np.mean([row.scores(metric).mean() for row in at[point]]) for point in ordered]
            place = heads.index(head)
            style: dict[str, Any] = {"color": f"C{place % 10}", "marker": "osD^"[place // 10 % 4], "markersize": 4}
            [handles[head]] = axes.plot(means, "-" if line[0].record.transductive else "--", **style)
        axes.set_xticks(
            range(len(ordered)),
            [next(iter(SETTINGS[axis].aliases), "none") if point is None else f"{point:g}" for point in ordered],
        )
        axes.set_xlabel(SETTINGS[axis].label or axis)
    figure.legend([handles[head] for head in heads], heads, loc="outside right upper", frameon=False)
    yield Plot(
        SETTINGS[axis].question, "Means over the other settings and the encoders. Dashed heads are inductive.", figure
    )


def _shift(rows: Sequence[Row], metric: str) -> Iterator[Plot]:
    shifted = [
        row for row in rows if row.record.protocol.shift and len(row.cells[0].episode_set.domain_names) <= _MAX_DOMAINS
    ]
    groups = grouped(shifted, lambda row: (row.record.dataset, row.record.encoder))
    for (dataset, encoder), group in list(groups.items())[:_MAX_HEAT_MAPS]:
        by_head = grouped(group, lambda row: row.record.head)
        best = max(by_head, key=lambda head: np.mean([row.scores(metric).mean() for row in by_head[head]]))
        grids = {head: _by_domains(by_head[head], metric) for head in (head_names(group)[0], best)}
        low, high = (f([grid for grid, _ in grids.values()]) for f in (np.nanmin, np.nanmax))
        side = 2.6 + 0.11 * len(grids[best][1])
        figure = Figure((1 + side * len(grids), side), layout="constrained")
        for index, (head, (grid, names)) in enumerate(grids.items(), 1):
            axes = figure.add_subplot(1, len(grids), index, title=head, xlabel="queries from", ylabel="support from")
            mesh = _heat(axes, grid, names, names, cmap="viridis", vmin=low, vmax=high)
        figure.colorbar(mesh, ax=figure.axes, label=METRICS[metric])
        method = "The first head and the best, over all shifted settings. A white square had no episode."
        yield Plot(f"Which shifts hurt on {dataset}, with {encoder}?", method, figure)


def _by_domains(rows: Sequence[Row], metric: str) -> tuple[np.ndarray, list[str]]:
    cells = [cell for row in rows for cell in row.cells]
    pairs = np.concatenate([np.array(cell.episode_set.domain_names, str)[cell.episodes.domains] for cell in cells])
    names, places = np.unique(pairs, return_inverse=True)
    totals, counts = np.zeros((2, len(names), len(names)))
    index = tuple(places.reshape(-1, 2).T)
    np.add.at(totals, index, np.concatenate([getattr(cell, metric) for cell in cells]))
    np.add.at(counts, index, 1)
    return totals / np.where(counts, counts, np.nan), names.tolist()
