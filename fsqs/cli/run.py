"""`fsqs run`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fsqs.cli import options as o
from fsqs.errors import FsqsError

log = logging.getLogger(__name__)


@o.also_takes(o.protocol_flags, o.dataset_flags, o.encoder_flags)
def run(
    suite: Annotated[Path | None, Argument(help="A TOML file that defines a whole study.")] = None,
    dataset: Annotated[list[str] | None, Option(help=f"{o.DATASET} Repeat it for more.")] = None,
    encoder: Annotated[list[str] | None, Option(help=f"{o.ENCODER} Repeat it for more.")] = None,
    heads: Annotated[
        list[str] | None, Option(help="Such as proto,tp(epsilon=0.1),my.py:Head; or all. Default: proto,tp.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Cells already there are kept and reused.")] = None,
    data_dir: o.DataDir = None,
    device: o.Device = "auto",
    precision: o.Precision = None,
    skip: Annotated[str | None, Option(help="A suite's datasets, encoders or groups to leave out this time.")] = None,
    train_episodes: Annotated[int | None, Option(min=1, help="Replaces the budget of a suite's models.")] = None,
    scheduler: Annotated[str | None, Option(help="Run on the Dask scheduler at this address.")] = None,
    dry_run: o.DryRun = False,
    **flags: Any,
) -> None:
    """Score heads on shared episodes, from flags or from a suite."""
    if suite:
        named = [name for name, value in {"dataset": dataset, "encoder": encoder, "heads": heads}.items() if value]
        if stray := [name for name in (*named, *flags) if name not in ("episodes", "seed")]:
            raise FsqsError(f"{o.dashed(stray[0])} doesn't go with a suite. Set it in {suite}.")
        if not out and not dry_run:
            raise FsqsError("A suite needs --out, the folder to keep its results in.")
    elif not dataset:
        raise FsqsError("Name a suite or a --dataset. To try things out: fsqs run --dataset sample")
    keys = o.protocol_of(flags) | o.among(flags, o.dataset_flags())
    keys |= {"datasets": dataset, "encoders": o.encoders_of(encoder or [], flags) or None, "heads": heads}
    keys |= {"seeds": keys.pop("seed", None), "precision": precision, "train_episodes": train_episodes}
    keys |= {"out": out, "device": device, "data_dir": data_dir, "skip": o.names(skip) or ()}

    from fsqs import api
    from fsqs.report.document import describe_missing
    from fsqs.report.results import Results

    if dry_run:
        study = api.plan(suite, **keys)
        missing, finished = study.state.missing, True
        typer.echo("\n".join([*study.preview(), *describe_missing(missing)]))
    else:
        results = api.run(suite, scheduler=scheduler, **keys)
        missing, finished = results.gaps, bool(results.cells)
        typer.echo(repr(Results(results.cells)) if finished else "", nl=False)
        for line in describe_missing(missing):
            log.warning("%s", line)
    if any(cell.failed for cell in missing) or not finished:
        raise typer.Exit(1)
