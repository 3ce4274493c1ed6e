"""The report as one self-contained HTML page."""

import base64
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from fsqs.report.comparison import Options
from fsqs.report.document import Document
from fsqs.report.figures.catalogue import KINDS, plots
from fsqs.report.figures.layout import as_bytes
from fsqs.report.rows import Row, head_names


def as_html(document: Document, rows: Sequence[Row], options: Options) -> str:
    """Render the plots, an overview if there are several settings, and the tables."""
    said_by_tables = ["scores"] if len(head_names(rows)) > 2 else ["scores", "ranks"]
    kinds = [kind for kind in KINDS if kind not in said_by_tables and options.show == "scores"]
    drawn = [(plot, _data_address(as_bytes(plot.figure, "svg"))) for plot in plots(rows, options, kinds)]
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    cells = sum(len(row.cells) for row in rows)
    return environment.from_string(template).render(document=document, plots=drawn, cells=cells)


def _data_address(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
