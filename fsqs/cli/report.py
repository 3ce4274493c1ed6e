"""`fsqs report` and `fsqs plot`, and choosing the cells that they show."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import fsqs
from fsqs.cli import options as o
from fsqs.errors import FsqsError, log
from fsqs.report.options import REPORT_FLAGS
from fsqs.system.atomic import atomic_path, refuse_existing
from fsqs.system.naming import parse_value, split_outside_brackets

_BY_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".html": "html", ".bib": "bibtex"}


Folders = Annotated[list[Path], typer.Argument(help="One or more run folders.")]


@o.takes(o.FLAGS["report"], o.FLAGS["overwrite"], REPORT_FLAGS, o.FLAGS["selection"])
def report(folders: Folders, *, out: Path | None = None, overwrite: bool = False, **flags: Any) -> None:
    """Report on finished runs, with intervals and paired comparisons."""
    from fsqs.report.document import describe_missing

    if out:
        if out.suffix.lower() not in (*_BY_SUFFIX, ".txt", ""):
            raise FsqsError(
                f"A report can't be written as {out.suffix}. Use {', '.join(_BY_SUFFIX)} or .txt. "
                "`fsqs plot` writes figures."
            )
        refuse_existing(out, overwrite)
    results, options = selected(folders, flags), o.among(flags, REPORT_FLAGS)
    by_suffix = _BY_SUFFIX.get(out.suffix.lower() if out else "", "table")
    chosen = flags.get("format") or ("latex-table" if options.keys() & {"caption", "label"} else by_suffix)
    if out and chosen == "latex-table":
        options.setdefault("label", "tab:" + re.sub(r"[^A-Za-z0-9]+", "-", out.stem))
    text = results.report(chosen, **options)
    if out:
        with atomic_path(out) as scratch:
            scratch.write_text(text, encoding="utf-8")
        log.info("Wrote %s.", out)
    else:
        typer.echo(text, nl=False)
    if chosen in ("csv", "latex-table") or options.get("show", "scores") != "scores":
        for line in describe_missing(results.gaps):
            log.warning("%s", line)


@o.takes(o.FLAGS["plot"], o.FLAGS["overwrite"], o.among(REPORT_FLAGS, ("metric", "rank_over")), o.FLAGS["selection"])
def plot(
    folders: Folders,
    out: Annotated[Path, Option(help="A folder for all the figures, or a .pdf, .svg or .png file for one.")],
    **flags: Any,
) -> None:
    """Draw the figures of finished runs, for a paper."""
    results, names = selected(folders, flags), o.names(flags.pop("figure", None)) or ()
    typer.echo("\n".join(map(str, results.save_figures(out, *names, **o.besides(flags, o.FLAGS["selection"])))))


def selected(folders: list[Path], flags: Mapping[str, Any]) -> "fsqs.Results":
    """Load the cells that the flags choose, under the names that they give."""
    results = fsqs.Results.load(*folders)
    if "published" in flags:
        results = results.with_published()
    if "display_names" in flags:
        results = results.renamed(flags["display_names"])
    if "rename" in flags:
        results = results.renamed(dict(_pair(text, "--rename", "tp=TP") for text in flags["rename"]))
    for column, values in (_pair(text, "--where", "shots=5") for text in flags.get("where", ())):
        texts = split_outside_brackets(values, ",")
        wanted: list[Any] = [*texts, *map(parse_value, texts)]
        results = results.filter(**{column.replace("-", "_"): list(dict.fromkeys(wanted))})
    return results


def _pair(text: str, flag: str, example: str) -> tuple[str, str]:
    name, *values = split_outside_brackets(text, "=")
    if not name or not any(values):
        raise FsqsError(f"Write {flag} as in {example}, not {text!r}.")
    return name, "=".join(values)
