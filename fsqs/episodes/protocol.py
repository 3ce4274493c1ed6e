"""The shape of an exam: how many episodes, of what size, under which shift and skew."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from fsqs.errors import FsqsError, unknown_name
from fsqs.system.wording import counted

if TYPE_CHECKING:
    from fsqs.data.pool import Pool


@dataclass(frozen=True)
class Protocol:
    """How episodes are drawn."""

    ways: int = 5
    shots: int = 5
    queries: int = 15
    """Per class. Under imbalance, `ways * queries` in all."""
    episodes: int = 1000
    seed: int = 0
    imbalance: float | None = None
    """The concentration of the Dirichlet law of the queries' class proportions. Smaller is more skewed."""
    shift: bool = False
    """Whether the support and the queries come from two domains, or from one."""
    support_domains: tuple[Any, ...] = ()
    """The domains that the support may come from. Empty is all."""
    query_domains: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        for name, least in {"ways": 2, "shots": 1, "queries": 1, "episodes": 1, "seed": 0}.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
                raise FsqsError(f"{name} must be a whole number of at least {least}, not {value!r}.")
            object.__setattr__(self, name, int(value))
        if self.imbalance is not None:
            if not isinstance(self.imbalance, Real) or not 0 < self.imbalance < math.inf:
                raise FsqsError(
                    f"imbalance is a Dirichlet concentration above 0, such as 2, not {self.imbalance!r}. "
                    "Leave it out for balanced queries."
                )
            object.__setattr__(self, "imbalance", float(self.imbalance))

    def describe(self) -> str:
        """Say all but the seed in words."""
        parts = [
            f"{self.ways}-way {self.shots}-shot",
            f"{counted(self.queries, 'query', 'queries')} a class",
        ]
        parts += [f"Dirichlet({self.imbalance:g})"] if self.imbalance else []
        parts += ["shift"] if self.shift else []
        parts += [f"support from {'/'.join(self.support_domains)}"] if self.support_domains else []
        parts += [f"queries from {'/'.join(self.query_domains)}"] if self.query_domains else []
        return ", ".join([*parts, counted(self.episodes, "episode")])

    @classmethod
    def for_pool(cls, pool: Pool, **given: Any) -> Protocol:
        """Start from the dataset's own protocol, and apply those of `given` that aren't None."""
        settings = {"ways": max(2, min(5, len(pool.class_names))), "shift": len(pool.domain_names) > 1}
        chosen = {**settings, **pool.defaults, **{k: v for k, v in given.items() if v is not None}}
        for side in ("support_domains", "query_domains"):
            names = chosen.get(side, ())
            chosen[side] = (names,) if isinstance(names, str) else tuple(names)
            if chosen[side] and len(pool.domain_names) == 1 and not pool.domain_names[0]:
                raise FsqsError(f"{pool.name} has no domains. Leave out --{side.replace('_', '-')}.")
            for name in chosen[side]:
                if str(name) not in map(str, pool.domain_names):
                    raise unknown_name(f"domain of {pool.name}", str(name), map(str, pool.domain_names))
            chosen[side] = tuple(sorted(set(map(str, chosen[side]))))
        return cls(**chosen)
