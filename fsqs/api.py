"""The library's verbs. The commands call these."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fsqs.data.class_names import with_name_vectors
from fsqs.data.datasets import open_dataset, parse_dataset, refuse_overruled
from fsqs.data.pool import Pool
from fsqs.data.vectors import vector_pool
from fsqs.encoding import embedding
from fsqs.encoding.encoder import Encoder
from fsqs.encoding.registry import default_encoder, open_encoder
from fsqs.episodes.protocol import SETTINGS
from fsqs.episodes.sampler import Episodes, Sampler
from fsqs.errors import FsqsError, log, unknown_name
from fsqs.system.hardware import Hardware
from fsqs.system.naming import with_settings
from fsqs.tracks import inputs_of

if TYPE_CHECKING:
    from fsqs.benchmark.study import Study
    from fsqs.report.results import Results


def run(
    suite: str | Path | None = None,
    *,
    out: str | Path | None = None,
    device: str = "auto",
    data_dir: str | Path | None = None,
    scheduler: str | None = None,
    skip: str | Sequence[str] = (),
    train_episodes: int | None = None,
    published: bool = False,
    **keys: Any,
) -> "Results":
    """Score heads on shared episodes, as `fsqs run` does, and under the same keys.

    Args:
        suite: A TOML file that defines a study, or a built-in one, such as `kinds`. Without one, `keys` define it.
        out: A run folder. Cells that are already there are reused.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        data_dir: The folder that holds a folder per dataset. The default is `FSQS_DATA_DIR`.
        scheduler: The address of a Dask scheduler to compute on.
        skip: The names of a suite's datasets, encoders or groups to leave out.
        train_episodes: Replaces the training budget of a suite's models.
        published: Whether to add a built-in suite's published results to those returned.
        **keys: A suite's keys, such as `datasets`, `encoders`, `heads` and `shots`; with a suite, they replace
            its own. A dataset may be a `Pool`, an encoder an `Encoder`, and a head an object or a function.

    Returns:
        The cells. Those of a head that failed are in the results' `gaps`.
    """
    from fsqs.report.results import Results

    study = plan(suite, out=out, device=device, data_dir=data_dir, skip=skip, train_episodes=train_episodes, **keys)
    study.run(scheduler)
    results = Results(study.state.cells, study.state.missing)
    try:
        return results.with_published() if published else results
    except FsqsError as error:  # the run's own results are worth having
        log.warning("%s", error)
        return results


def plan(suite: str | Path | None = None, *, out: str | Path | None = None, **keys: Any) -> "Study":
    """Do all of `run` that embeds, computes and writes nothing."""
    from fsqs.benchmark.study import Study
    from fsqs.benchmark.suite import read_suite, requests_of, suite_path

    path = suite_path(suite) if suite else None
    if path and read_suite(path).tuning is not None:
        raise FsqsError(f"{path} has a [tuning] table. Run it with `fsqs tune`, or remove the table.")
    return Study(requests_of(path, **keys), Path(out).expanduser() if out else None, keep_going=bool(suite))


def evaluate(
    vectors: Any,
    labels: Any,
    domains: Any = None,
    *,
    heads: str | Sequence[Any] | Mapping[str, Any] = ("proto", "tp"),
    ways: int | str | None = None,
    shots: int = 5,
    queries: int | str = 15,
    episodes: int = 1000,
    seed: int = 0,
    imbalance: float | None = None,
    shift: bool | None = None,
    support_domains: Sequence[Any] = (),
    query_domains: Sequence[Any] = (),
    identities: Any = None,
    drop_small_classes: bool = False,
    device: str = "auto",
    dataset: str = "vectors",
    encoder: str | None = None,
    names: Mapping[Any, Any] | None = None,
    out: str | Path | None = None,
    **protocol: Any,
) -> "Results":
    """Score heads on the same episodes of ready-made vectors. Unlike `run`, it raises if a head fails.

    Args:
        vectors: An array, tensor or sparse matrix of shape [N, D].
        labels: A class for each row, of any type.
        domains: A domain for each row, if the rows have domains.
        heads: Names, heads or functions of one episode. A mapping gives them names of your own.
        ways: Classes in an episode. It may be `all`. The default is 5, or all if there are fewer.
        shots: Labelled rows per class.
        queries: Queries per class, or `all`.
        episodes: How many episodes to draw.
        seed: Seeds the episodes.
        imbalance: The concentration of a Dirichlet law for the queries' class shares. None is balanced.
        shift: Whether the support and the queries come from two domains. By default they do if there are any.
        support_domains: The domains that the support may come from. Empty is all.
        query_domains: The domains that the queries may come from. Empty is all.
        identities: The item behind each row. Rows of one item never meet. By default, equal rows are one item.
        drop_small_classes: Whether to leave out classes that are too small, rather than refuse them.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        dataset: The name that reports give the rows.
        encoder: The name that reports give the vectors. Two encoders' vectors of one dataset are paired.
        names: A vector for each class's name, by class, for the heads that use them.
        out: A run folder to keep and reuse the cells in.
        **protocol: Any other setting of the protocol, named as in a suite.
    """
    from fsqs.report.results import Results

    pool = replace(
        vector_pool(dataset, vectors, labels, domains, identities, encoder), drop_small_classes=drop_small_classes
    )
    if names is not None:
        pool, protocol["names"] = with_name_vectors(pool, names), True
    protocol |= {"ways": ways, "shots": shots, "queries": queries, "episodes": episodes, "seeds": seed}
    sides = {"support_domains": support_domains, "query_domains": query_domains}
    protocol |= {side: names for side, names in sides.items() if len(names)}
    study = plan(out=out, device=device, datasets=pool, heads=heads, imbalance=imbalance, shift=shift, **protocol)
    study.run()
    if study.state.errors:
        raise study.state.errors[0]
    return Results(study.state.cells)


def load_dataset(name: str | Path, *, data_dir: str | Path | None = None, seed: int = 0, **settings: Any) -> Pool:
    """Read a dataset.

    Args:
        name: A built-in name, a table, a file of vectors, a folder of images or `hf:ORG/NAME`, with any `(key=value)`.
        data_dir: The folder that holds a folder per dataset. The default is `FSQS_DATA_DIR`.
        seed: Seeds the sample that `per_class` takes, and any corruptions.
        **settings: The dataset's settings, such as `split`, `per_class` and `label_column`.
    """
    refuse_overruled([name], settings)
    return open_dataset(parse_dataset(str(name), Path(data_dir) if data_dir else None, seed, settings))


def draw_episodes(pool: Pool, **protocol: Any) -> Episodes:
    """Return the episodes that a run would score, as arrays of row numbers. `pool.rows` lists the pool's.

    Args:
        pool: A dataset from `load_dataset`.
        **protocol: Settings of the protocol, such as `ways`, `shots` and `seed`.
    """
    if unknown := sorted(protocol.keys() - SETTINGS.keys()):
        raise unknown_name("setting of the protocol", unknown[0], SETTINGS)
    return Sampler.for_pool(pool, **protocol).draw()


def load_encoder(
    name: str | Path, *, modality: str | None = None, device: str = "auto", precision: str = "fp32", **settings: Any
) -> Encoder:
    """Make an encoder. Its model loads when it first has something to embed, and then stays loaded.

    Args:
        name: A short name, a hub id, a folder or `openai:MODEL`, with any `(key=value)`.
        modality: What it embeds. Give `image` for an image model that is named by its hub id or folder.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: The precision of the model's arithmetic.
        **settings: The encoder's settings, such as `pooling`.
    """
    text = with_settings(str(name), settings) if settings else str(name)
    return open_encoder(text, modality, Hardware(device, precision))


def embed(inputs: Pool | Sequence[Any], encoder: Encoder | str | Path | None = None) -> NDArray[np.float32]:
    """Return the vectors [N, D] of some inputs, through the cache.

    Args:
        inputs: A pool, or a list of texts, or of images as `Path` objects, PIL images or arrays.
        encoder: An encoder or its name. A pool of texts has a default one.
    """
    if isinstance(inputs, Pool):
        source, rows, encoder = inputs.inputs, inputs.rows, encoder or default_encoder(inputs)
    elif encoder is None:
        raise FsqsError('Name an encoder, as in fsqs.embed(texts, "minilm").')
    else:
        modality, name = (encoder.modality, "") if isinstance(encoder, Encoder) else (None, str(encoder))
        source = inputs_of(inputs, modality, name)
        rows = np.arange(len(inputs))
    model = encoder if isinstance(encoder, Encoder) else load_encoder(encoder, modality=source.modality)
    return embedding.embed(model.fitted(source, rows), source, rows).vectors
