"""Finished cells, and every way to look at them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsqs.benchmark.cell import Cell, MissingCell
from fsqs.benchmark.folder import RunFolder
from fsqs.errors import FsqsError, unknown_name
from fsqs.report import markup, records
from fsqs.report.comparison import Options, check_baseline
from fsqs.report.document import Document, make_document
from fsqs.report.rows import arranged, make_rows
from fsqs.system.wording import printable

if TYPE_CHECKING:
    import pandas as pd

FORMATS = ("table", "markdown", "latex", "csv", "json", "html")
_MOST_TABLES = 6


class Results:
    """What `run` and `evaluate` return, and `fsqs report` reads. `gaps` holds the cells that have no result."""

    def __init__(self, cells: Iterable[Cell], gaps: Iterable[MissingCell] = ()) -> None:
        self.cells = list(cells)
        self.gaps = list({cell.key: cell for cell in gaps}.values())

    @classmethod
    def load(cls, *folders: str | Path) -> Results:
        """Read one or more run folders."""
        opened = [RunFolder.open(Path(folder).expanduser()) for folder in folders]
        cells = [folder.cells() for folder in opened]
        missing = []
        for index, folder in enumerate(opened):
            elsewhere = {cell.record.request_key for other in cells[:index] + cells[index + 1 :] for cell in other}
            missing += [cell for cell in folder.missing() if cell.key not in elsewhere]
        results = cls((cell for some in cells for cell in some), missing)
        if not results.cells and not results.gaps:
            raise FsqsError(f"No cell of {', '.join(map(str, folders))} is finished. Repeat its `fsqs run`.")
        return results

    def save(self, folder: str | Path) -> None:
        """Add the cells to a run folder, or make one."""
        run = RunFolder.for_writing(Path(folder).expanduser())
        run.create()
        for cell in self.cells:
            run.write(cell)

    def filter(self, **columns: Any) -> Results:
        """Keep some cells, as in `filter(head=["proto", "tp"], shots=5)`.

        Each keyword is a column of `summary`. It takes a value, a list of values, or a function that tests one.
        """
        frame = self.summary()
        for name, wanted in columns.items():
            if name not in frame:
                raise unknown_name("column", name, frame.columns)
            values = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else list(wanted)
            test = wanted if callable(wanted) else values.__contains__
            frame = frame[[bool(test(None if value != value else value)) for value in frame[name]]]  # NaN is None
            if frame.empty:
                raise FsqsError(f"No cell is left with {name} = {wanted!r}.")
        cells = list({cell.record.key: cell for cell in self.cells}.values())
        return Results(cells[place] for place in frame.index)

    def summary(self, **options: Any) -> pd.DataFrame:
        """A row per cell: head, f1, f1_ci95, accuracy and so on. It takes the options of `report`."""
        import pandas as pd

        order = {key: place for place, key in enumerate(dict.fromkeys(cell.record.key for cell in self.cells))}
        cells, chosen = self._prepared(options)
        flat = zip(cells, records.flat_records(cells, chosen), strict=True)
        return pd.DataFrame([record for _, record in sorted(flat, key=lambda pair: order[pair[0].record.key])])

    def predictions(self, head: str) -> pd.DataFrame:
        """A row per query of one head's cell: episode, row, label, predicted, confidence.

        Where there are unknown queries, their label is None, and there is a column `unknown_score`.
        """
        import numpy as np
        import pandas as pd

        found = [cell for cell in self.cells if cell.record.head == self._head_named(head)]
        if not found:
            raise unknown_name("head", head, {cell.record.head for cell in self.cells})
        if len(found) > 1:
            raise FsqsError(f"{head} has {len(found)} cells here. Pick one first, as in results.filter(shots=5).")
        episodes, answers = found[0].episodes, found[0].answers
        names = pd.Series(found[0].episode_set.class_names).to_numpy()[episodes.classes]
        columns: dict[str, Any] = {
            "episode": np.repeat(np.arange(len(episodes)), episodes.query.shape[1]),
            "row": episodes.query,
            "label": np.take_along_axis(names, episodes.query_labels, 1),
            "predicted": np.take_along_axis(names, answers.predictions, 1),
            "confidence": answers.confidence.astype(float),
        }
        if (unknown := episodes.query_labels < 0).any():
            columns["label"] = np.where(unknown, None, columns["label"])  # type: ignore[call-overload]
        if answers.unknown_scores is not None:
            columns["unknown_score"] = answers.unknown_scores
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})

    def report(self, format: str = "table", **options: Any) -> str:
        """Render the results. The options are metric, baseline, baseline_encoder, margin and overview."""
        return printable(self._rendered(format, options))

    def _rendered(self, format: str, options: dict[str, Any]) -> str:
        if format not in FORMATS:
            raise unknown_name("format", format, FORMATS)
        cells, chosen = self._prepared(options)
        if format in ("csv", "json"):
            flat = records.flat_records(cells, chosen)
            return records.as_csv(flat) if format == "csv" else records.as_json(flat, cells, self.gaps)
        rows = make_rows(cells)
        document = make_document(rows, self.gaps, chosen, both=format == "html")
        if format == "html":
            from fsqs.report.page import as_html

            return as_html(document, rows, chosen)
        return {"table": markup.as_text, "markdown": markup.as_markdown, "latex": markup.as_latex}[format](document)

    def _glance(self) -> Document:
        """A table per setting or, with many settings, the overview."""
        rows = make_rows(arranged(self.cells))
        return make_document(rows, self.gaps, Options(overview=len({row.setting for row in rows}) > _MOST_TABLES))

    def _repr_html_(self) -> str:
        return printable(markup.as_notebook_html(self._glance()))

    def _head_named(self, name: str | None) -> str | None:
        """Return the name under which the head with this name or alias is shown."""
        records = [cell.record for cell in self.cells]
        if any(record.head == name for record in records):
            return name
        return next((record.head for record in records if name and record.head_alias == name), name)

    def _prepared(self, options: dict[str, Any]) -> tuple[list[Cell], Options]:
        cells = arranged(self.cells)
        names: dict[str, Any] = {
            "baseline": self._head_named(options.get("baseline")),
            "baseline_encoder": options.get("baseline_encoder"),
        }
        names |= {option: printable(name) for option, name in names.items() if name}
        chosen = Options(**options | names)
        check_baseline(make_rows(cells), chosen)
        return cells, chosen

    def __str__(self) -> str:
        return self.report()

    def __repr__(self) -> str:
        return printable(markup.as_text(self._glance()))
