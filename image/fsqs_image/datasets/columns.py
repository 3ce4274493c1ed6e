"""Reading images and their columns from a folder or hub dataset in the layout of the `datasets` library."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fsqs.data.hub import Part
from fsqs.errors import FsqsError


@dataclass
class Records:
    """Images with their labels and domains."""

    files: list[bytes | Path] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    domains: list[str] = field(default_factory=list)

    def add(self, file: bytes | Path, name: str, label: str, domain: str = "") -> None:
        """Append one image."""
        self.files.append(file)
        self.names.append(name)
        self.labels.append(label)
        self.domains.append(domain)


def read_records(
    parts: Iterable[Part], image: str, label: str, domain: str | None, keep: Callable[[str, str], bool]
) -> Records:
    """Read the rows for which `keep(label, domain)` holds. Class numbers become their names."""
    records = Records()
    for part in parts:
        columns = [name for name in (image, label, domain) if name]
        if missing := [name for name in columns if name not in part.features]:
            raise FsqsError(f"{part.origin} has no column {missing[0]!r}. It has {', '.join(part.features)}.")
        for number, (cell, *names) in enumerate(part.rows(columns)):
            label_name, domain_name, *_ = ("" if name is None else str(name) for name in (*names, None))
            if keep(label_name, domain_name):
                name = f"in row {number} of {part.origin}"
                if not cell or not (cell.get("bytes") or cell.get("path")):
                    raise FsqsError(f"The image {name} is empty. Remove that row.")
                records.add(cell.get("bytes") or Path(cell["path"]), name, label_name, domain_name)
    return records
