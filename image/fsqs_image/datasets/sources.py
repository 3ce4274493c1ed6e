"""Where a listed dataset's files are: in the data folder, or else on the hub."""

from pathlib import Path

from fsqs.data.hub import Part, folder_parts, hub_parts
from fsqs.errors import UnavailableError
from fsqs.tracks import DataRequest


def local_folder(request: DataRequest, name: str) -> Path | None:
    """Return the data folder's folder of this name, if it has one."""
    return request.data_dir / name if request.data_dir and (request.data_dir / name).is_dir() else None


def dataset_parts(request: DataRequest, name: str, hub_id: str, revision: str | None = None) -> list[Part]:
    """List the parts of the local copy, or download the hub's."""
    remedy = f"Save the Parquet files of {hub_id} in {name}/data/ in the data folder (FSQS_DATA_DIR)."
    folder = local_folder(request, name)
    parts = folder_parts(folder) if folder else hub_parts(hub_id, revision, remedy)
    if not parts:
        raise UnavailableError(f"{folder} holds no data. {remedy}")
    return parts
