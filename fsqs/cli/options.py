"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fsqs.errors import FsqsError
from fsqs.system.naming import split_outside_brackets

_DATASET = "A built-in name, a table, an .npz of vectors, a folder of images, or hf:ORG/NAME."
Dataset = Annotated[str, Option(help=_DATASET)]
MaybeDataset = Annotated[str | None, Option(help=_DATASET)]
Split = Annotated[
    str | None,
    Option(help="One split, or a workbook's sheet. Default: all of a text dataset; test for images."),
]
PerClass = Annotated[
    int | None, Option(help="Sample this many rows per class and domain; 0 is all. Default: 200 for text.")
]
DataDir = Annotated[Path | None, Option(help="Holds a folder per dataset. Default: FSQS_DATA_DIR.")]
TextColumn = Annotated[str | None, Option(help="A table's column of texts.")]
LabelColumn = Annotated[str | None, Option(help="A table's column of labels.")]
DomainColumn = Annotated[str | None, Option(help="A table's column of domains, or none.")]
DropSmall = Annotated[bool, Option("--drop-small-classes", help="Leave out your classes that are too small.")]

Ways = Annotated[int | None, Option(help="Classes in an episode. Default: 5.")]
Shots = Annotated[int | None, Option(help="Labelled rows per class. Default: 5, or the dataset's own.")]
Queries = Annotated[int | None, Option(help="Queries per class. Default: 15, or the dataset's own.")]
Seed = Annotated[int, Option(help="Seeds all that is random.")]
Imbalance = Annotated[
    float | None, Option(help="Draw the queries' class shares from Dirichlet(this); lower is more skewed.")
]
Shift = Annotated[
    bool | None,
    Option("--shift/--no-shift", help="Support and queries from two domains. Default: if there are domains."),
]
SupportDomains = Annotated[str | None, Option(help="The domains that the support may come from, with commas between.")]
QueryDomains = Annotated[str | None, Option(help="The domains that the queries may come from.")]

Encoder = Annotated[
    str | None,
    Option(help="A short name, a hub id, a folder or openai:MODEL, with any (key=value). Default: minilm for text."),
]
BaseUrl = Annotated[str | None, Option(help="An OpenAI-compatible server, for openai:MODEL.")]
ApiKeyEnv = Annotated[str | None, Option(help="The environment variable that holds that server's key.")]
BatchNorm = Annotated[str | None, Option(help="conventional or transductive, for a trained backbone.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str | None, Option(help="fp32 (the default) or bf16, for the encoder.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace --out if it exists.")]
AllowTrainingClasses = Annotated[
    bool, Option("--allow-training-classes", help="Use a backbone on classes that it was trained on.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would be embedded or sent, and stop.")]


def names(text: str | None) -> list[str] | None:
    """Split a flag's list at the commas that are outside brackets."""
    if text is None:
        return None
    found = list(dict.fromkeys(filter(None, split_outside_brackets(text, ","))))
    if not found:
        raise FsqsError("A list of names is empty. Give at least one, with commas between them.")
    return found
