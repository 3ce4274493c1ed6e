"""Every head's score with its interval, in a panel per setting."""

from collections.abc import Iterator, Sequence

from fsqs.report.comparison import METRICS
from fsqs.report.figures.layout import Plot, fit, new_figure, wrapped
from fsqs.report.paper import phrases
from fsqs.report.rows import Row, Setting, grouped, head_names
from fsqs.report.statistics import estimate

_MOST_PANELS = 12


def scores(rows: Sequence[Row], metric: str, width: float | None) -> Iterator[Plot]:
    """Draw a dot per head and encoder. Many settings make several figures."""
    settings = list(grouped(rows, lambda row: row.setting).values())
    for number, start in enumerate(range(0, len(settings), _MOST_PANELS), 1):
        panels = settings[start : start + _MOST_PANELS]
        heads = head_names([row for panel in panels for row in panel])
        encoders = list(dict.fromkeys(row.record.encoder for panel in panels for row in panel))
        columns = min(len(panels), max(1, int((width - 0.8) // 1.2)) if width else 4)
        figure, handles, names = new_figure(), {}, list(map(wrapped, heads))
        for index, panel in enumerate(panels):
            title = _title(panel[0].setting, [other[0].setting for other in panels])
            axes = figure.add_subplot(-(-len(panels) // columns), columns, index + 1, title=title)
            for row in panel:
                mean, ci95 = estimate(row.scores(metric))
                place = encoders.index(row.record.encoder)
                height = heads.index(row.record.head) + 0.7 * ((place + 0.5) / len(encoders) - 0.5)
                style = f"C{place % 10}{'osD^vPX'[place % 7]}"
                handles[row.record.encoder] = axes.errorbar(mean, height, xerr=ci95, fmt=style, ms=3.5, elinewidth=1)
            axes.set_yticks(range(len(heads)), [""] * len(heads) if index % columns else names)
            axes.set(ylim=(len(heads) - 0.5, -0.5), xlabel=METRICS[metric], axisbelow=True)
            axes.grid(axis="y", color="0.9")
        line = max(0.3 if any("\n" in name for name in names) else 0.18, 0.08 * len(encoders))
        legend = handles if len(encoders) > 1 else None
        figure = fit(figure, (2.2 if columns == 1 else 1.6, max(0.6, line * len(heads))), width, legend)
        name = "scores" if number == 1 else f"scores-{number}"
        yield Plot(name, "How well does each head do?", "Means, with 95% intervals.", figure)


def _title(setting: Setting, settings: Sequence[Setting]) -> str:
    """Name the dataset, and what tells this setting from the dataset's others."""
    others = [other for other in settings if other.dataset == setting.dataset]
    telling = [part for part in phrases(setting) if not all(part in phrases(other) for other in others)]
    return "\n".join(filter(None, [wrapped(setting.dataset, 20), wrapped(", ".join(telling), 20, 3)]))
