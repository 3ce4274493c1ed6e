"""Progress on long work. The library only reports it; the command line installs a display."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda amount: None


_display: ContextVar[Display] = ContextVar("display", default=_silent)


def progress(description: str, total: int | None) -> AbstractContextManager[Advance]:
    """Open a piece of work of `total` units. The value it yields takes the units just finished."""
    return _display.get()(description, total)


@contextmanager
def displayed_by(display: Display) -> Iterator[None]:
    """Send the progress of the enclosed work to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
