"""How episodes are drawn. Each setting is declared here alone: its flag, suite key, keyword and column follow."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge, Le

from fsqs.errors import FsqsError, unknown_name
from fsqs.system.settings import Positive, Seed, checked, with_later_changes
from fsqs.system.wording import counted

if TYPE_CHECKING:
    from fsqs.data.pool import Pool

Count = Annotated[int, Ge(1), Le(10**7)]
Names = tuple[str, ...]


@dataclass(frozen=True)
class Declaration:
    """What flags, suites and reports know about a setting, besides its type and default."""

    help: str
    words: Callable[[Any], str] | None = None
    """Says the value in a report's title, unless it is None, false or empty."""
    axis: bool = True
    """Whether a suite may list several values."""
    aliases: Mapping[str, Any] = field(default_factory=dict)
    """Words that may stand for a value."""
    question: str = ""
    """What a plot of the score against this setting answers."""
    label: str = ""
    """That plot's axis."""


def _setting(default: Any, *arguments: Any, **keywords: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(*arguments, **keywords)})


@dataclass(frozen=True)
class Protocol:
    """The size, number, shift and skew of the episodes."""

    ways: Annotated[int, Ge(2)] = _setting(5, "Classes in an episode. Default: 5.")
    shots: Count = _setting(
        5,
        "Labelled rows per class. Default: 5, or the dataset's own.",
        question="How does the score grow with the shots?",
    )
    queries: Count = _setting(
        15,
        "Queries per class, or their mean under imbalance. Default: 15, or the dataset's own.",
        lambda count: f"{counted(count, 'query', 'queries')} a class",
    )
    episodes: Count = _setting(1000, "Episodes to draw. Default: 1,000, or the dataset's own.", axis=False)
    seed: Seed = _setting(0, "Seeds all that is random. Default: 0.")
    imbalance: Positive | None = _setting(
        None,
        "Draw the queries' class shares from Dirichlet(this); lower is more skewed.",
        "Dirichlet({:g})".format,
        aliases={"balanced": None, "none": None},
        question="What does a skewed query set cost?",
        label="Dirichlet concentration",
    )
    shift: bool = _setting(
        False, "Support and queries from two domains. Default: if there are domains.", "shift".format
    )
    support_domains: Names = _setting(
        (),
        "The domains that the support may come from. Default: all.",
        lambda names: f"support from {'/'.join(names)}",
        axis=False,
    )
    query_domains: Names = _setting(
        (),
        "The domains that the queries may come from. Default: all.",
        lambda names: f"queries from {'/'.join(names)}",
        axis=False,
    )

    def __post_init__(self) -> None:
        for name, kind in TYPES.items():
            object.__setattr__(self, name, checked(kind, getattr(self, name), name))

    def details(self) -> list[str]:
        """Say all but the seed, in a phrase each."""
        values = ((setting.words, getattr(self, name)) for name, setting in SETTINGS.items())
        phrases = [words(value) for words, value in values if words and value]
        return [f"{self.ways}-way {self.shots}-shot", *phrases, counted(self.episodes, "episode")]

    def describe(self) -> str:
        """Say all but the seed in one line."""
        return ", ".join(self.details())

    def stored(self) -> dict[str, Any]:
        """Return the settings that keys and files hold. One that is added later renames nothing."""
        return with_later_changes(self, asdict(self), after="query_domains")

    @classmethod
    def for_pool(cls, pool: "Pool", **given: Any) -> "Protocol":
        """Start from the dataset's own protocol, and apply those of `given` that aren't None."""
        settings = {"ways": max(2, min(5, len(pool.class_names))), "shift": len(pool.domain_names) > 1}
        chosen = {**settings, **pool.defaults, **{k: v for k, v in given.items() if v is not None}}
        for side in ("support_domains", "query_domains"):
            chosen[side] = _domains(pool, side, chosen.get(side, ()))
        return cls(**chosen)


SETTINGS: dict[str, Declaration] = {setting.name: setting.metadata["declaration"] for setting in fields(Protocol)}
TYPES: dict[str, Any] = {setting.name: setting.type for setting in fields(Protocol)}


def _domains(pool: "Pool", side: str, given: Any) -> Names:
    names = {given} if isinstance(given, str) else set(map(str, given))
    if names and len(pool.domain_names) == 1 and not pool.domain_names[0]:
        raise FsqsError(f"{pool.name} has no domains. Leave out --{side.replace('_', '-')}.")
    if unknown := sorted(names - set(map(str, pool.domain_names))):
        raise unknown_name(f"domain of {pool.name}", unknown[0], map(str, pool.domain_names))
    return tuple(sorted(names))
