"""The report as one self-contained HTML page."""

import base64
import io
import warnings
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from fsqs.report.comparison import Options
from fsqs.report.document import Document
from fsqs.report.plots import plots
from fsqs.report.rows import Row

_STYLE: Any = {
    "font.size": 8.5,
    "text.parse_math": False,
    "svg.hashsalt": "fsqs",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def as_html(document: Document, rows: Sequence[Row], options: Options) -> str:
    """Render the plots, an overview if there are several settings, and the tables."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn = [(plot, _data_address(plot.figure)) for plot in plots(rows, options.metric)]
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    cells = sum(len(row.cells) for row in rows)
    return environment.from_string(template).render(document=document, plots=drawn, cells=cells)


def _data_address(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
