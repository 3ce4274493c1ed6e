"""`fsqs run`."""

from __future__ import annotations

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from fsqs.cli import options as o
from fsqs.errors import FsqsError
from fsqs.system.hardware import Hardware
from fsqs.system.naming import with_settings

if TYPE_CHECKING:
    from fsqs.benchmark.request import Request

log = logging.getLogger(__name__)
_DEFAULT_HEADS = ["proto", "tp"]
_MOST_TABLES = 6


def run(
    suite: Annotated[Path | None, Argument(help="A TOML file that defines a whole study.")] = None,
    dataset: o.MaybeDataset = None,
    encoder: o.Encoder = None,
    heads: Annotated[
        str | None, Option(help="Such as proto,tp(epsilon=0.1),my.py:Head; or all. Default: proto,tp.")
    ] = None,
    out: Annotated[Path | None, Option(help="The run folder. Cells already there are kept and reused.")] = None,
    ways: o.Ways = None,
    shots: o.Shots = None,
    queries: o.Queries = None,
    episodes: Annotated[int | None, Option(min=1, help="Default: 1,000, or the dataset's own.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Seeds all that is random. Default: 0.")] = None,
    imbalance: o.Imbalance = None,
    shift: o.Shift = None,
    support_domains: o.SupportDomains = None,
    query_domains: o.QueryDomains = None,
    split: o.Split = None,
    per_class: o.PerClass = None,
    drop_small_classes: o.DropSmall = False,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    domain_column: o.DomainColumn = None,
    data_dir: o.DataDir = None,
    base_url: o.BaseUrl = None,
    api_key_env: o.ApiKeyEnv = None,
    batch_norm: o.BatchNorm = None,
    allow_training_classes: o.AllowTrainingClasses = False,
    device: o.Device = "auto",
    precision: o.Precision = None,
    skip: Annotated[str | None, Option(help="A suite's datasets or encoders to leave out this time.")] = None,
    train_episodes: Annotated[int | None, Option(min=1, help="Replaces the budget of a suite's models.")] = None,
    scheduler: Annotated[str | None, Option(help="Run on the Dask scheduler at this address.")] = None,
    dry_run: o.DryRun = False,
) -> None:
    """Score heads on shared episodes, from flags or from a suite."""
    protocol = _given(ways=ways, shots=shots, queries=queries, imbalance=imbalance, shift=shift)
    protocol |= _given(support_domains=o.names(support_domains), query_domains=o.names(query_domains))
    data = _given(split=split, per_class=per_class, drop_small_classes=drop_small_classes or None)
    data |= _given(text_column=text_column, label_column=label_column, domain_column=domain_column)
    encoding = _given(base_url=base_url, api_key_env=api_key_env, batch_norm=batch_norm)
    encoding |= _given(allow_training_classes=allow_training_classes or None)
    hardware = Hardware(device, precision or "fp32")
    if suite:
        if stray := [*_given(dataset=dataset, encoder=encoder, heads=heads), *protocol, *data, *encoding]:
            raise FsqsError(f"--{stray[0].replace('_', '-')} doesn't go with a suite. Set it in {suite}.")
        from fsqs.benchmark.suite import read_suite, without

        overrides = {"episodes": episodes, "precision": precision, "seeds": None if seed is None else [seed]}
        requests = without(read_suite(suite, data_dir, device, overrides, train_episodes), o.names(skip) or [])
        if not out and not dry_run:
            raise FsqsError("A suite needs --out, the folder to keep its results in.")
    elif not dataset:
        raise FsqsError("Name a suite or a --dataset. To try things out: fsqs run --dataset sample")
    elif train_episodes or skip:
        raise FsqsError("--train-episodes and --skip are for suites. Leave them out.")
    elif encoding and not encoder:
        raise FsqsError(f"--{next(iter(encoding)).replace('_', '-')} is a setting of an encoder. Name the --encoder.")
    else:
        from fsqs.benchmark.request import Request
        from fsqs.data.datasets import parse_dataset
        from fsqs.heads.framework.registry import HeadSpec, expanded

        specs = tuple(map(HeadSpec.parse, expanded(o.names(heads) or _DEFAULT_HEADS)))
        source = parse_dataset(dataset, data_dir, seed or 0, data)
        name = encoder and with_settings(encoder, encoding)
        requests = [Request(source, protocol | _given(episodes=episodes), name, specs, hardware)]
    if not scheduler:
        hardware.torch_device()
    _execute(requests, out, scheduler, dry_run, keep_going=bool(suite))


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _execute(requests: list[Request], out: Path | None, scheduler: str | None, dry_run: bool, keep_going: bool) -> None:
    from fsqs.benchmark.cluster import connect, run_on_cluster
    from fsqs.benchmark.folder import RunFolder
    from fsqs.benchmark.local import run_locally
    from fsqs.benchmark.plan import Planner
    from fsqs.benchmark.preview import preview
    from fsqs.benchmark.state import RunState
    from fsqs.report.document import describe_gaps
    from fsqs.report.results import Results
    from fsqs.report.rows import Setting

    state = RunState(RunFolder.for_writing(out) if out else None, keep_going)
    jobs = Planner(state).plan(requests)
    if dry_run:
        typer.echo("\n".join([*preview(jobs, state), *describe_gaps(state.gaps)]))
    else:
        with connect(scheduler) if scheduler else nullcontext() as client:
            state.begin()
            if client:
                run_on_cluster(jobs, state, client)
            else:
                run_locally(jobs, state)
        if state.cells:
            many = len({Setting.of(cell.record) for cell in state.cells}) > _MOST_TABLES
            typer.echo(Results(state.cells).report(overview=many), nl=False)
        for line in describe_gaps(state.gaps):
            log.warning("%s", line)
        if out:
            log.info("Cells in %s: %d computed, %d reused.", out, len(state.cells) - state.reused, state.reused)
    if any(gap.failed for gap in state.gaps) or not (state.cells or dry_run):
        raise typer.Exit(1)
