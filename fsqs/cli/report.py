"""`fsqs report`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fsqs.cli import options as o
from fsqs.errors import FsqsError
from fsqs.system.atomic import atomic_path, refuse_existing

log = logging.getLogger(__name__)
_BY_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".html": "html"}


def report(
    folders: Annotated[list[Path], Argument(help="One or more run folders.")],
    format: Annotated[
        str | None,
        Option(help="table, markdown, latex, csv, json or html. Default: as --out's extension says, or table."),
    ] = None,
    out: Annotated[Path | None, Option(help="Write to this file instead of standard output.")] = None,
    metric: Annotated[str, Option(help="What is compared and plotted: f1 or accuracy.")] = "f1",
    baseline: Annotated[str | None, Option(help="The head to compare with. Default: proto, or the first.")] = None,
    baseline_encoder: Annotated[
        str | None, Option(help="Compare across encoders, with this one as the baseline.")
    ] = None,
    margin: Annotated[float, Option(help="Differences of at most this many points are ties.")] = 0.5,
    overview: Annotated[bool, Option("--overview", help="One table of means, with a column per head.")] = False,
    overwrite: o.Overwrite = False,
) -> None:
    """Report on finished runs, with intervals and paired comparisons."""
    from fsqs.report.document import describe_missing
    from fsqs.report.results import Results

    if out:
        if out.suffix.lower() not in (*_BY_SUFFIX, ".txt", ""):
            raise FsqsError(f"A report can't be written as {out.suffix}. Use {', '.join(_BY_SUFFIX)} or .txt.")
        refuse_existing(out, overwrite)
    results = Results.load(*folders)
    chosen = format or _BY_SUFFIX.get(out.suffix.lower() if out else "", "table")
    text = results.report(
        chosen, metric=metric, baseline=baseline, baseline_encoder=baseline_encoder, margin=margin, overview=overview
    )
    if out:
        with atomic_path(out) as scratch:
            scratch.write_text(text, encoding="utf-8")
        log.info("Wrote %s.", out)
    else:
        typer.echo(text, nl=False)
    for line in describe_missing(results.gaps) if chosen == "csv" else ():
        log.warning("%s", line)
