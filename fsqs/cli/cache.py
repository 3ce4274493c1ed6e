"""`fsqs cache`."""

from typing import Annotated

import typer

from fsqs.cli.listing import aligned
from fsqs.errors import unknown_name
from fsqs.system.locations import cache_dir
from fsqs.system.wording import counted
from fsqs.tracks import tracks


def cache(
    action: Annotated[str, typer.Argument(help="size or clear.")] = "size",
    model: Annotated[str | None, typer.Option(help="Only this model's vectors.")] = None,
) -> None:
    """Show the size of the cache, or clear it. FSQS_CACHE_DIR moves it."""
    from fsqs.encoding.cache import cache_entries, clear_cache

    if action not in ("size", "clear"):
        raise unknown_name("action", action, ["size", "clear"])
    entries = cache_entries()
    if model:
        full = next((track.encoders[model] for track in tracks() if model in track.encoders), model)
        known = {entry.model for entry in entries if entry.vectors}
        entries = [entry for entry in entries if entry.model == full.removeprefix("openai:")]
        if not entries:
            raise unknown_name("cached model", model, known)
    if action == "clear":
        clear_cache(entries, everything=not model)
        typer.echo(f"Removed {counted(sum(entry.vectors for entry in entries), 'vector')} from {cache_dir()}.")
        return
    total = sum(path.stat().st_size for path in cache_dir().rglob("*") if path.is_file())
    typer.echo(f"{cache_dir()}: {total / 1e6:,.1f} MB")
    if entries:
        typer.echo(aligned([(e.model, counted(e.vectors, "vector"), f"{e.size / 1e6:,.1f} MB") for e in entries]))
