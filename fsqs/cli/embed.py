"""`fsqs embed`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fsqs.cli import options as o
from fsqs.errors import FsqsError
from fsqs.system.atomic import refuse_existing
from fsqs.system.hardware import Hardware
from fsqs.system.naming import with_settings

log = logging.getLogger(__name__)


def embed(
    dataset: o.Dataset,
    out: Annotated[Path, Option(help="The .npz file to write.")],
    encoder: o.Encoder = None,
    split: o.Split = None,
    per_class: o.PerClass = None,
    seed: o.Seed = 0,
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
    overwrite: o.Overwrite = False,
    dry_run: o.DryRun = False,
) -> None:
    """Write a dataset's vectors as an .npz that --dataset reads."""
    from fsqs.data.datasets import default_encoder, open_dataset, open_encoder, parse_dataset
    from fsqs.data.vectors import write_npz
    from fsqs.encoding import embedding

    if out.suffix.lower() != ".npz":
        raise FsqsError(f"--out must end in .npz, as in {out.stem or 'vectors'}.npz.")
    refuse_existing(out, overwrite or dry_run)
    columns = {"text_column": text_column, "label_column": label_column, "domain_column": domain_column}
    pool = open_dataset(parse_dataset(dataset, data_dir, seed, {"split": split, "per_class": per_class, **columns}))
    if pool.inputs.modality == "vectors":
        raise FsqsError(f"{pool.name} holds vectors already.")
    settings = {"base_url": base_url, "api_key_env": api_key_env, "batch_norm": batch_norm}
    settings["allow_training_classes"] = "true" if allow_training_classes else None
    name = with_settings(encoder or default_encoder(pool), settings)
    model = open_encoder(name, pool.inputs.modality, Hardware(device, precision or "fp32"))
    model.check(pool)
    if dry_run:
        typer.echo(model.describe_work(embedding.uncached(model, pool.inputs, pool.rows)))
        return
    embedded = embedding.embed(model, pool.inputs, pool.rows)
    write_npz(out, pool, embedded.vectors, model.fingerprint())
    for note in pool.notes:
        log.warning("%s", note)
    if embedded.truncated.any():
        log.warning("Rows truncated to fit the encoder: %d.", embedded.truncated.sum())
    cap = f", up to {pool.per_class} a class (--per-class 0 keeps all)" if pool.per_class else ""
    typer.echo(f"Wrote {len(pool):,} vectors of {embedded.vectors.shape[1]} dimensions to {out}{cap}.")
