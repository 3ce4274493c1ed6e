"""PACS (Li et al. 2017): seven classes as photographs, paintings, cartoons and sketches."""

from dataclasses import replace
from pathlib import Path

from fsqs.data.pool import Pool
from fsqs.tracks import DataRequest
from fsqs_image.datasets.sources import dataset_parts, local_folder
from fsqs_image.datasets.user_images import load_user_dataset

_HUB_ID, _REVISION = "flwrlabs/pacs", "394113073258ead631f617d2e13bb377c0715c4b"
_IMAGES = 9991


def load_pacs(request: DataRequest) -> Pool:
    """Read a folder called `pacs`, here or in the data folder, as any user's folder is read, or else the hub's copy."""
    folder = Path("pacs") if Path("pacs").is_dir() else local_folder(request, "pacs")
    if folder:
        pool = load_user_dataset(replace(request, source=str(folder)))
    else:
        pool = load_user_dataset(request, dataset_parts(request, "pacs", _HUB_ID, _REVISION))
    if len(pool) == _IMAGES:
        return pool
    part = f"This copy's {pool.split} split" if pool.split else "This copy"
    return replace(pool, notes=(f"{part} has {len(pool):,} images, where the whole of PACS has {_IMAGES:,}.",))
