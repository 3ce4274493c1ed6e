"""`fsqs run` and `fsqs tune`, which take the same studies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from fsqs.cli import options as o
from fsqs.cli.listing import aligned
from fsqs.errors import FsqsError, log
from fsqs.system.naming import encoder_parts

if TYPE_CHECKING:
    from fsqs.report.results import Results


Suite = Annotated[Path | None, Argument(help="A TOML file that defines a study, or a built-in one. Flags vary it.")]
_STUDY = o.FLAGS["study"], o.FLAGS["hardware"], o.FLAGS["dry_run"], o.protocol_flags, o.dataset_flags, o.encoder_flags


@o.takes(*_STUDY, o.among(o.FLAGS["selection"], ["published"]))
def run(suite: Suite = None, *, scheduler: str | None = None, dry_run: bool = False, **flags: Any) -> None:
    """Score heads on shared episodes, from flags or from a suite."""
    published = flags.pop("published", False)
    keys = _study_keys(suite, flags, dry_run)
    from fsqs import api
    from fsqs.report.document import describe_missing

    if not dry_run:
        _show(api.run(suite, scheduler=scheduler, published=published, **keys))
        return
    study = api.plan(suite, **keys)
    typer.echo("\n".join([*study.preview(), *describe_missing(study.state.missing)]))
    if any(cell.failed for cell in study.state.missing):
        raise typer.Exit(1)


@o.takes(o.FLAGS["tune"], *_STUDY)
def tune(suite: Suite = None, *, scheduler: str | None = None, dry_run: bool = False, **flags: Any) -> None:
    """Choose each head's settings on validation data, then score the winners on test data."""
    keys = _study_keys(suite, flags, dry_run)
    from fsqs import tuning

    if dry_run:
        typer.echo("\n".join(tuning.plan(suite, **keys).preview()))
        return
    results = tuning.tune(suite, scheduler=scheduler, **keys)
    for (dataset_name, protocol, name), some in results.trials.groupby(["dataset", "protocol", "encoder"], sort=False):
        lines = [_line(head, tried) for head, tried in some.groupby("head", sort=False)]
        header = ("head", "trials", "chosen", f"validation {some.metric.iloc[0]}", "with the defaults")
        typer.echo(f"Chosen for {dataset_name}: {protocol}; encoder {name}\n{aligned([header, *lines])}\n")
    _show(results)


def _line(head: str, tried: Any) -> tuple[str, ...]:
    chosen, defaults, failed = tried[tried.chosen].iloc[0], tried.iloc[0], (tried.error != "").sum()
    count = f"{len(tried)}, {failed} failed" if failed else str(len(tried))
    return head, count, chosen.settings, f"{chosen.score:.2f}", "failed" if defaults.error else f"{defaults.score:.2f}"


def _study_keys(suite: Path | None, flags: dict[str, Any], dry_run: bool) -> dict[str, Any]:
    """Turn flags into the keywords of `fsqs.run`, and refuse those that don't go with a suite."""
    if suite and "dataset" in flags:
        raise FsqsError(f"--dataset doesn't go with a suite. Set it in {suite}, or leave some out with --skip.")
    if suite and suite.is_file() and not ("out" in flags or dry_run):
        raise FsqsError("A suite needs --out, the folder to keep its results in.")
    if not suite and "dataset" not in flags:
        raise FsqsError("Name a suite or a --dataset. To try things out: fsqs run --dataset sample")
    keys = o.besides(flags, o.encoder_flags())
    # A word such as `none` is passed on as it is, so that it replaces a suite's value.
    keys |= {name: value for name, value in o.protocol_of(flags).items() if value is not None}
    encoders = [name for given in keys.pop("encoder", ()) for name in encoder_parts(given, ",")]
    keys["encoders"] = o.encoders_of(encoders, flags) or None
    keys["datasets"], keys["seeds"] = keys.pop("dataset", None), keys.pop("seed", None)
    return keys | {"skip": o.names(flags.get("skip")) or ()}


def _show(results: "Results") -> None:
    """Print the results, and exit with status 1 if a cell failed or none finished."""
    from fsqs.report.document import describe_missing
    from fsqs.report.results import Results

    typer.echo(repr(Results(results.cells)) if results.cells else "", nl=False)
    for line in describe_missing(results.gaps):
        log.warning("%s", line)
    if any(cell.failed for cell in results.gaps) or not results.cells:
        raise typer.Exit(1)
