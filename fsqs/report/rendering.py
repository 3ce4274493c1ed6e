"""From arranged cells to a report in one format."""

import json
from collections.abc import Sequence
from dataclasses import replace

from fsqs.benchmark.cell import Cell, MissingCell
from fsqs.errors import FsqsError
from fsqs.report import latex, markup, records
from fsqs.report.document import describe_missing, make_document
from fsqs.report.leaderboard import Leaderboard
from fsqs.report.options import ReportOptions
from fsqs.report.paper import paper_document
from fsqs.report.regimes import Regimes
from fsqs.report.rows import make_rows


def render(format: str, cells: Sequence[Cell], options: ReportOptions, missing: Sequence[MissingCell]) -> str:
    """Lay out what `options.show` asks for, and write it in a format."""
    if (options.caption or options.label) and format != "latex-table":
        raise FsqsError("--caption and --label are for --format latex-table. Leave them out, or use that format.")
    rows = make_rows(cells)
    if options.by != "head":
        is_ranking = options.by == "encoder"
        board = Leaderboard(rows, options) if is_ranking else Regimes(rows, options.metric, options.decimals)
        if format in ("csv", "json"):
            return records.as_csv(board.records()) if format == "csv" else json.dumps(board.records(), indent=1) + "\n"
        document = board.document(list(describe_missing(missing)))
    elif options.show != "scores":
        from fsqs.report.breakdowns import breakdown

        frame, document = breakdown(rows, options)
        if format in ("csv", "json"):
            flat = frame.astype(object).where(frame.notna(), None).to_dict("records")
            return records.as_csv(flat) if format == "csv" else json.dumps(flat, indent=1) + "\n"
        document = replace(document, missing=list(describe_missing(missing)))
    elif format in ("csv", "json"):
        flat = records.flat_records(cells, options)
        return records.as_csv(flat) if format == "csv" else records.as_json(flat, cells, missing)
    elif format == "latex-table" and not options.overview:
        document = paper_document(rows, missing, options)
    else:
        document = make_document(rows, missing, options, both=format == "html")
    if format == "html":
        from fsqs.report.page import as_html

        return as_html(document, rows, options)
    if format == "latex-table":
        if options.overview and options.show == "scores" and rows:  # its intervals stand in its first note
            document = replace(document, method=[*document.tables[0].notes[:1], document.method[-1]])
        return latex.as_floats(
            document, options.caption, options.label or f"tab:{options.show}", options.by == "regime"
        )
    return {"table": markup.as_text, "markdown": markup.as_markdown, "latex": latex.as_latex}[format](document)
