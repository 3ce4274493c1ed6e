"""`fsqs label`."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fsqs.cli import options as o
from fsqs.errors import FsqsError
from fsqs.heads.framework.catalogue import SAFE_HEAD
from fsqs.system.atomic import refuse_existing
from fsqs.system.hardware import Hardware
from fsqs.system.naming import parse_name
from fsqs.system.settings import build
from fsqs.tracks import tracks

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Where:
    """The settings that --examples may give in brackets."""

    text_column: str | None = None
    label_column: str | None = None
    split: str | None = None
    encoding: str | None = None
    blank_label: str | None = None


@o.also_takes(lambda: o.among(o.dataset_flags(), asdict(_Where())), o.encoder_flags)
def label(
    file: Annotated[str, Argument(help="A table: CSV, TSV, JSON, JSON Lines, Parquet, xlsx or hf:ORG/NAME.")],
    out: Annotated[Path | None, Option(help="The table to write. Its extension sets the format.")] = None,
    examples: Annotated[
        str | None,
        Option(help="Take labelled rows from this table too, with any (text_column=, label_column=, split=)."),
    ] = None,
    encoder: Annotated[
        list[str] | None, Option(help="One, or several with commas to compare. Default: minilm.")
    ] = None,
    heads: Annotated[str, Option(help="One, or several with commas to compare.")] = SAFE_HEAD,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="Leave rows blank below this confidence, such as 0.8.")
    ] = 0.0,
    split: Annotated[str | None, Option(help="FILE's sheet, or its split on the hub.")] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the cross-validation.")] = 0,
    device: o.Device = "auto",
    precision: o.Precision = None,
    overwrite: o.Overwrite = False,
    dry_run: o.DryRun = False,
    **flags: Any,
) -> None:
    """Label a table's blank rows, and estimate the accuracy."""
    import numpy as np

    from fsqs.data.tables import check_cells, check_output, read_table, write_table
    from fsqs.encoding.embedding import uncached
    from fsqs.encoding.registry import open_encoder
    from fsqs.labelling.rows import Problem

    examples_file, bracketed = parse_name(examples or "")
    if out:
        for source in filter(None, (file, examples_file)):
            check_output(source, out)
        refuse_existing(out, overwrite or dry_run)
    elif not dry_run:
        raise FsqsError("Name the table to write, as in --out labelled.csv.")
    columns = o.among(flags, asdict(_Where()))
    labelled = None
    if examples_file:
        where = build(_Where, "--examples", columns | bracketed)
        labelled = read_table(examples_file, **asdict(where), need_domains=False)
    table = read_table(file, **columns, split=split, need_labels=not labelled, need_domains=False)
    if out:
        check_cells(table, out)
    log.info("Reading %s.", " and ".join(f"the {role}s from the column {name!r}" for role, name in table.used.items()))
    problem, hardware = Problem.of(table, labelled), Hardware(device, precision or "fp32")

    names = o.names(",".join(encoder or [str(tracks()[0].default_encoder)])) or []
    spelt = zip(names, o.encoders_of(names, flags), strict=True)
    encoders = {name: open_encoder(full, problem.texts.modality, hardware) for name, full in spelt}
    from fsqs.heads.framework.registry import expanded, head
    from fsqs.labelling.labeller import label_rows

    made = {name: head(name) for name in expanded(o.names(heads) or [])}
    if dry_run or not out:
        for name, model in encoders.items():
            typer.echo(f"{name}: {model.describe_work(uncached(model, problem.texts, np.arange(len(problem.items))))}")
        return
    labelling = label_rows(problem, encoders, made, seed, hardware.torch_device())
    write_table(table, labelling.columns(table, min_confidence), out)
    typer.echo("\n".join([*labelling.describe(min_confidence), f"Wrote {out}."]))
