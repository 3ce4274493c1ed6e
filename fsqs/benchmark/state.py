"""What a run has produced so far. Each result goes to the folder as it comes."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fsqs.benchmark.cell import Cell, CellRecord, MissingCell
from fsqs.benchmark.folder import RunFolder
from fsqs.benchmark.request import Request
from fsqs.errors import FsqsError, UnavailableError
from fsqs.heads.framework.plugins import describe_failure
from fsqs.heads.framework.registry import HeadSpec

log = logging.getLogger(__name__)


class RunState:
    """The cells and gaps of one command."""

    def __init__(self, folder: RunFolder | None, keep_going: bool) -> None:
        """With `keep_going`, as in a suite, a dataset or encoder that fails leaves gaps. Otherwise it raises."""
        self.folder, self.keep_going = folder, keep_going
        self.reused = 0
        self._cells: dict[str, Cell | None] = {}
        self._gaps: dict[str, MissingCell] = {}
        self._filled: list[str] = []
        self._writing = False

    @property
    def cells(self) -> list[Cell]:
        """The finished cells, in the order asked for."""
        return [cell for cell in self._cells.values() if cell]

    @property
    def gaps(self) -> list[MissingCell]:
        """The cells with no result."""
        return list(self._gaps.values())

    def claim(self, record: CellRecord) -> bool:
        """Say whether a cell has to be computed: it is neither in the folder nor planned already."""
        if record.key in self._cells:
            return False
        self._cells[record.key] = None
        if self.folder and self.folder.has(record.key) and self.folder.has_exam(record.exam_key):
            self._cells[record.key] = self.folder.read(record.key)
            self._filled.append(record.request_key)
            self.reused += 1
            return False
        return True

    def begin(self) -> None:
        """Start writing. Until now, as in a dry run, the folder was only read."""
        self._writing = True
        if self.folder:
            self.folder.create()
            for key in self._filled:
                self.folder.close_gap(key)
            for gap in self.gaps:
                self.folder.write_gap(gap)

    def add(self, cell: Cell) -> None:
        """Keep a finished cell."""
        self._cells[cell.record.key] = cell
        if self.folder:
            self.folder.write(cell)
            self.folder.close_gap(cell.record.request_key)

    def add_gap(self, request: Request, head: HeadSpec, error: Exception) -> None:
        """Keep the reason why a cell has no result."""
        reason = str(error) if isinstance(error, FsqsError) else describe_failure(error)
        gap = request.gap(head, not isinstance(error, UnavailableError), reason)
        if all(reason != other.reason for other in self._gaps.values()) and self.keep_going:
            log.warning("%s: %s", "Failed" if gap.failed else "Not run", reason)
        self._gaps[gap.key] = gap
        if self.folder and self._writing:
            self.folder.write_gap(gap)

    @contextmanager
    def catching(self, request: Request, heads: Iterable[HeadSpec]) -> Iterator[None]:
        """Turn the block's failure into gaps, if the run is to keep going."""
        try:
            yield
        except Exception as error:
            self.fail(request, heads, error)

    def fail(self, request: Request, heads: Iterable[HeadSpec], error: Exception) -> None:
        """Give up these cells, or the whole run unless it is to keep going."""
        if not self.keep_going:
            raise error
        for head in heads:
            self.add_gap(request, head, error)
