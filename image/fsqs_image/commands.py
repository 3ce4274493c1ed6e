"""`fsqs train` and `fsqs draw`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import fsqs
from fsqs.cli import options as o
from fsqs.system.atomic import refuse_existing
from fsqs.system.hardware import Hardware
from fsqs.tracks import declared_flags
from fsqs_image.training.settings import TUNED, TrainingSettings as Defaults, training_settings

FLAGS = declared_flags(__package__)
_Dataset = Annotated[list[str], Option(help="A built-in name, a folder of images, or hf:ORG/NAME.")]
_SHAPE = ("ways", "shots", "queries", "imbalance", "shift", "mixed_domains", "support_domains", "query_domains")
_OF_DATASETS = o.FLAGS["dataset"] | FLAGS["dataset"]
_DEFAULTS = {name: f" Default: {getattr(Defaults, name)}, or {TUNED[name]} in the tuned recipe." for name in TUNED}
_SETTINGS = {name: replace(flag, help=flag.help + _DEFAULTS.get(name, "")) for name, flag in FLAGS["settings"].items()}


@o.takes(_SETTINGS, FLAGS["train"], o.FLAGS["hardware"], o.protocol_flags(_SHAPE), _OF_DATASETS)
def train(
    dataset: _Dataset,
    out: Annotated[Path, Option(help="The model's folder. Repeat the command to resume.")],
    workers: Annotated[int | None, Option(min=0, help="Processes that prepare images. Default: none on a CPU.")] = None,
    seed: int = 0,
    data_dir: Path | None = None,
    **flags: Any,
) -> None:
    """Train an image backbone, for `fsqs run --encoder FOLDER`."""
    from fsqs.data.datasets import parse_dataset, refuse_overruled
    from fsqs_image.models import checkpoint
    from fsqs_image.training.folder import ModelFolder
    from fsqs_image.training.plan import plan_training

    settings = training_settings("the training", o.among(flags, _SETTINGS))
    request = parse_dataset(o.only(dataset, "--dataset"), data_dir, seed, o.among(flags, _OF_DATASETS))
    refuse_overruled(dataset, flags)
    hardware = Hardware(**o.among(flags, o.FLAGS["hardware"]))
    hardware.torch_device()
    training = plan_training(request, settings, o.protocol_of(o.among(flags, _SHAPE)), hardware)
    replace(training, workers=workers).run(out)
    best = ModelFolder(out, {}).read(checkpoint.BEST)[1]["best"]
    typer.echo(f"Kept episode {best['episodes']:,} in {out}, with validation accuracy {best['accuracy']:.1f}.")


@o.takes(FLAGS["draw"], o.FLAGS["overwrite"], o.protocol_flags(_SHAPE), _OF_DATASETS)
def draw(
    dataset: _Dataset,
    out: Annotated[Path, Option(help="The picture to write: .png, .jpg, .pdf or .svg.")],
    episode: Annotated[int, Option(min=0, help="Which of the seed's episodes to draw.")] = 0,
    **flags: Any,
) -> None:
    """Draw one episode of an image dataset."""
    from fsqs.episodes.protocol import Protocol
    from fsqs.episodes.sampler import Sampler
    from fsqs_image.drawing import draw_episode

    refuse_existing(out, "overwrite" in flags)
    pool = fsqs.load_dataset(o.only(dataset, "--dataset"), **o.among(flags, _OF_DATASETS))
    draw_episode(pool, Sampler(pool, Protocol.for_pool(pool, **o.protocol_of(flags))).draw([episode]), out)
    typer.echo(f"Wrote {out}.")
