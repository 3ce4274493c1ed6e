"""Finished cells, and every way to look at them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from fsqs.benchmark.cell import Cell, MissingCell, inputs_of_cells, with_first_episodes
from fsqs.benchmark.folder import RunFolder
from fsqs.errors import FsqsError, unknown_name
from fsqs.outputs import protect_inputs
from fsqs.report import display_names, markup, records
from fsqs.report.citations import as_bibtex
from fsqs.report.comparison import check_baseline
from fsqs.report.document import Document, describe_missing, make_document
from fsqs.report.leaderboard import HELD_OUT, Leaderboard
from fsqs.report.options import ReportOptions
from fsqs.report.published import among_own_heads, published_cells
from fsqs.report.ranks import Ranking, rank
from fsqs.report.regimes import RECENTER, Regimes
from fsqs.report.rendering import render
from fsqs.report.rows import Row, arranged, make_rows
from fsqs.system.locations import user_path
from fsqs.system.settings import build
from fsqs.system.wording import printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from fsqs.data.pool import Pool

FORMATS = ("table", "markdown", "latex", "latex-table", "csv", "json", "html", "bibtex")
_MOST_TABLES = 6


class Results:
    """What `run` and `evaluate` return, and `fsqs report` reads.

    Attributes:
        cells: The finished cells. Each is one head's result on one dataset, protocol and encoder.
        gaps: The cells that failed or were not run.
    """

    _names: Mapping[str, str] = MappingProxyType({})

    def __init__(self, cells: Iterable[Cell], gaps: Iterable[MissingCell] = ()) -> None:
        self.cells = list(cells)
        self.gaps = list({cell.key: cell for cell in gaps}.values())

    @classmethod
    def load(cls, *folders: str | Path) -> Results:
        """Read one or more run `folders`."""
        opened = [RunFolder.open(Path(folder).expanduser()) for folder in folders]
        cells = [folder.cells() for folder in opened]
        missing = []
        for index, folder in enumerate(opened):
            elsewhere = {cell.record.request_key for other in cells[:index] + cells[index + 1 :] for cell in other}
            missing += [cell for cell in folder.missing() if cell.key not in elsewhere]
        results = cls(with_first_episodes([cell for some in cells for cell in some]), missing)
        if not results.cells and not results.gaps:
            raise FsqsError(f"No cell of {', '.join(map(str, folders))} is finished. Repeat its `fsqs run`.")
        return results

    def save(self, folder: str | Path) -> None:
        """Add the cells to a run `folder`, or make one."""
        run = RunFolder.for_writing(Path(folder).expanduser())
        run.create()
        for cell in self.cells:
            if not cell.record.published:
                run.write(cell)

    def filter(self, **columns: Any) -> Results:
        """Keep some cells, as in `filter(head=["proto", "tp"], shots=5)`.

        Args:
            **columns: Columns of `summary`, each with a value, a list of values, or a function that tests one.
        """
        cells, frame = self._summary({})
        for name, wanted in columns.items():
            if name not in frame:
                raise unknown_name("column", name, frame.columns)
            values = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else list(wanted)
            if name in display_names.KINDS:
                values += [self._names[value] for value in values if value in self._names]
            test = wanted if callable(wanted) else values.__contains__
            frame = frame[[bool(test(None if value != value else value)) for value in frame[name]]]  # NaN is None
            if frame.empty:
                raise FsqsError(f"No cell is left with {name} = {wanted!r}.")
        kept = Results(cells[place] for place in frame.index)
        kept._names = dict(self._names)
        return kept

    def summary(self, **options: Any) -> pd.DataFrame:
        """A row per cell: head, f1, f1_ci95, accuracy and so on. It takes the `options` of `report`."""
        return self._summary(options)[1]

    def _summary(self, options: dict[str, Any]) -> tuple[list[Cell], pd.DataFrame]:
        """Return the cells that are shown, in their first order, and a row for each."""
        import pandas as pd

        shown, chosen = self._prepared(options)
        flat = dict(zip((cell.record.key for cell in shown), records.flat_records(shown, chosen), strict=True))
        cells = {cell.record.key: cell for cell in self.cells if cell.record.key in flat}
        return list(cells.values()), pd.DataFrame([flat[key] for key in cells])

    def predictions(self, head: str) -> pd.DataFrame:
        """A row per query of the cell of `head`: episode, row, label, predicted, confidence.

        Where there are unknown queries, their label is None, and there is a column `unknown_score`.
        """
        from fsqs.report.mistakes import queries

        found = [cell for cell in self.cells if cell.record.head == head and cell.has_answers]
        if not found:
            raise unknown_name("head", head, {cell.record.head for cell in self.cells if cell.has_answers})
        if len(found) > 1:
            raise FsqsError(f"{head} has {len(found)} cells here. Pick one first, as in results.filter(shots=5).")
        return queries(found[0])

    def renamed(self, names: Mapping[str, str] | str | Path) -> Results:
        """Return the same results, with display names for their reports and figures.

        Args:
            names: The names to show for heads, encoders and datasets, as in `{"tp": "TP"}`. A TOML file of them may
                also hold names that these results haven't got.
        """
        if isinstance(names, Mapping):
            cells = [*arranged(self.cells), *arranged(self.cells, npz_as_encoders=True)]
            known = {getattr(cell.record, kind) for cell in cells for kind in display_names.KINDS}
            given = display_names.checked_names(names)
            if unknown := sorted(given.keys() - known):
                raise unknown_name("head, encoder or dataset to rename", unknown[0], known)
        else:
            given = display_names.read_display_names(user_path(names))
        results = copy(self)
        results._names = {**self._names, **given}
        return results

    def ranks(self, *, metric: str = "f1", rank_over: str = "settings") -> Ranking:
        """Rank the heads, with Friedman's test and Nemenyi's critical difference.

        Args:
            metric: `f1`, `accuracy` or `micro_f1`.
            rank_over: `settings` ranks within each setting and encoder. `datasets` averages those first.

        Returns:
            An object with `mean_ranks` and `mean_scores` by head, the number of `blocks` that were ranked,
            Friedman's `statistic` and `p_value`, the `critical_difference`, and `notes`.
        """
        rows, _ = self._rows({"metric": metric, "rank_over": rank_over})
        return rank(rows, metric, rank_over)

    def leaderboard(self, **options: Any) -> pd.DataFrame:
        """A row per encoder, the best first: rank, head, f1, cost and so on. It takes the `options` of `report`."""
        import pandas as pd

        results = self.with_published() if options.pop("published", False) else self
        return pd.DataFrame(Leaderboard(*results._rows(options | {"by": "encoder"})).records())

    def regimes(self, **options: Any) -> pd.DataFrame:
        """A row per regime and head: gain, recentring, rest, worst and so on. It takes the `options` of `report`."""
        import pandas as pd

        results = self.with_published() if options.pop("published", False) else self
        rows, chosen = results._rows(options | {"by": "regime"})
        return pd.DataFrame(Regimes(rows, chosen.metric).records())

    def with_published(self) -> Results:
        """Return these results with the published ones that have the same episodes, as a built-in suite's run does."""
        results, own = copy(self), [cell for cell in self.cells if not cell.record.published]
        results.cells = [*own, *published_cells(own)]
        return results

    def class_scores(self) -> pd.DataFrame:
        """A row per head and class: its queries, precision, recall and f1, over all episodes."""
        return self._breakdown({"show": "classes"})[0]

    def confusions(self) -> pd.DataFrame:
        """A row per head and pair of classes that it confused, the commonest first: label, predicted, count, rate."""
        return self._breakdown({"show": "confusions"})[0]

    def misread(self, *, dataset: Pool | str | Path | None = None, data_dir: str | Path | None = None) -> pd.DataFrame:
        """A row per head and input that it ever got wrong, the worst first, with the text if there is one.

        Args:
            dataset: The run's dataset, if it has moved or was a `Pool`.
            data_dir: The folder that holds a folder per dataset. The default is `FSQS_DATA_DIR`.
        """
        return self._breakdown({"show": "misread", "dataset": dataset, "data_dir": data_dir})[0]

    def figures(self, *names: str, width: float | None = None, **options: Any) -> dict[str, Figure]:
        """Draw Matplotlib figures, and return them by name.

        Args:
            *names: Such as `scores`, `ranks`, `gain`, `shots` or `shift`. The default is all that the results allow.
            width: Each figure's width in inches. One that can't be so narrow is as narrow as it can be.
            **options: `metric` and `rank_over`, as in `report`.
        """
        from fsqs.report.figures.catalogue import named_plots

        return {plot.name: plot.figure for plot in named_plots(*self._for_a_paper()._rows(options), names, width)}

    def save_figures(
        self,
        out: str | Path,
        *names: str,
        format: str | None = None,
        width: float | None = None,
        overwrite: bool = False,
        **options: Any,
    ) -> list[Path]:
        """Write figures as `fsqs plot` does, and return their paths.

        Args:
            out: A folder, or a `.pdf`, `.svg` or `.png` file for one figure, which is `scores` unless it is named.
            *names: As in `figures`.
            format: For a folder: `pdf` (the default), `svg` or `png`.
            width: As in `figures`.
            overwrite: Whether to replace files that exist.
            **options: As in `figures`.
        """
        from fsqs.report.figures.catalogue import named_plots
        from fsqs.report.figures.files import is_figure_file, write_figures

        path = user_path(out)
        protect_inputs(out=path, dataset=inputs_of_cells(self.cells))
        chosen = names or (["scores"] if is_figure_file(path) else [])
        return write_figures(named_plots(*self._for_a_paper()._rows(options), chosen, width), path, format, overwrite)

    def report(self, format: str = "table", **options: Any) -> str:
        """Render the results.

        Args:
            format: `table`, `markdown`, `latex`, `latex-table`, `csv`, `json`, `html` or `bibtex`.
            **options: The flags of `fsqs report`: `by`, `published`, `show`, `metric`, `baseline`, `baseline_encoder`,
                `margin`, `overview`, `caption`, `label`, `decimals`, `rank_over`, `top`, `dataset` and `data_dir`.
        """
        if options.pop("published", False):
            return self.with_published().report(format, **options)
        if format not in FORMATS:
            raise unknown_name("format", format, FORMATS)
        if format == "bibtex":
            return printable(as_bibtex(make_rows(arranged(self.cells))))
        results = self._for_a_paper() if format in ("latex", "latex-table") else self
        return printable(render(format, *results._prepared(options), results.gaps))

    def _for_a_paper(self) -> Results:
        """Leave out servers' addresses."""
        results = copy(self)
        results._names = display_names.names_for_a_paper(arranged(self.cells)) | dict(self._names)
        results.gaps = list(map(display_names.gap_for_a_paper, self.gaps))
        return results

    def _breakdown(self, options: dict[str, Any]) -> tuple[pd.DataFrame, Document]:
        from fsqs.report.breakdowns import breakdown

        return breakdown(*self._rows(options))

    def _rows(self, options: dict[str, Any]) -> tuple[list[Row], ReportOptions]:
        cells, chosen = self._prepared(options)
        return make_rows(cells), chosen

    def _glance(self) -> Document:
        """A table per setting or, with many settings, the overview.

        A suite that holds datasets out ranks encoders, and many settings with a recentred head show the regimes.
        """
        rows, options = self._rows({})
        is_large = len({row.setting for row in rows}) > _MOST_TABLES
        if is_large and any(row.record.head.startswith(RECENTER) for row in rows):
            with suppress(FsqsError):
                return Regimes(rows, options.metric).document(list(describe_missing(self.gaps)))
        if any(row.record.group == HELD_OUT and row.record.protocol.all_queries for row in rows):
            with suppress(FsqsError):
                return Leaderboard(rows, options).document(list(describe_missing(self.gaps)))
        return make_document(rows, self.gaps, replace(options, overview=is_large))

    def _repr_html_(self) -> str:
        return printable(markup.as_notebook_html(self._glance()))

    def _prepared(self, options: dict[str, Any]) -> tuple[list[Cell], ReportOptions]:
        given = {
            option: printable(name) for option in ("baseline", "baseline_encoder") if (name := options.get(option))
        }
        names: dict[str, Any] = {option: self._names.get(name, name) for option, name in given.items()}
        several = bool(self.cells) and all(cell.episodes.multi_label for cell in self.cells)
        names["metric"] = options.get("metric") or ("micro_f1" if several else "f1")
        chosen = build(ReportOptions, "the report", options | names)
        across_encoders = bool(chosen.baseline_encoder) or chosen.by == "encoder"
        cells = arranged(self.cells if across_encoders else among_own_heads(self.cells), across_encoders)
        cells = display_names.with_display_names(cells, self._names)
        check_baseline(make_rows(cells), chosen)
        return cells, chosen

    def __str__(self) -> str:
        return self.report()

    def __repr__(self) -> str:
        return printable(markup.as_text(self._glance()))
