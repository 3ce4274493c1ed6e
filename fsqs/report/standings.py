"""Encoders ranked over datasets, each with the head of one kind that does best on the development group."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations

from fsqs.report.options import ReportOptions
from fsqs.report.rows import Row, Setting
from fsqs.report.statistics import LEVEL, Mean, holm

Line = dict[Setting, Row]
"""One encoder and head, in every setting."""


@dataclass(frozen=True)
class Standing:
    """An encoder's place over some settings."""

    encoder: str
    head: str
    score: Mean
    rank: int
    """1, plus how many encoders beat it both significantly and by the margin, and no less than the rank above."""
    is_tied: bool
    behind: Mean | None
    """Its paired difference from the highest score."""
    p_value: float | None


class EncoderRanking:
    """Each encoder's best line among its `candidates`, as the `development` settings judge them."""

    def __init__(
        self, candidates: Mapping[str, Sequence[Line]], development: Sequence[Setting], options: ReportOptions
    ) -> None:
        self.options = options
        self.lines = {
            encoder: max(lines, key=lambda line: plain_mean(line, development, options.metric))
            for encoder, lines in candidates.items()
        }
        self._means: dict[tuple[Row, Row | None], Mean] = {}

    def mean(self, settings: Sequence[Setting], line: Line, minus: Line | None = None) -> Mean:
        """A line's score over some settings, or its paired difference from another's."""
        metric = self.options.metric

        def one(setting: Setting) -> Mean:
            row, other = line[setting], minus[setting] if minus else None
            if (row, other) not in self._means:
                self._means[row, other] = row.minus(other, metric) if other else row.mean(metric)
            return self._means[row, other]

        return Mean.across((setting.dataset, one(setting)) for setting in settings)

    def standings(self, settings: Sequence[Setting]) -> dict[str, Standing]:
        """Rank the encoders over some settings, the highest score first."""
        lines = self.lines
        scores = {encoder: self.mean(settings, line) for encoder, line in lines.items()}
        order = sorted(scores, key=lambda encoder: -scores[encoder].value)
        gaps = {(low, high): self.mean(settings, lines[low], lines[high]) for high, low in combinations(order, 2)}
        p_values = dict(zip(gaps, holm([gap.p_value for gap in gaps.values()]), strict=True))
        beaten = Counter(p[0] for p, gap in gaps.items() if p_values[p] < LEVEL and -gap.value > self.options.margin)
        ranks = list(accumulate((1 + beaten[encoder] for encoder in order), max))
        found = {}
        for encoder, rank in zip(order, ranks, strict=True):
            head, pair = lines[encoder][settings[0]].record.head, (encoder, order[0])
            place = rank, ranks.count(rank) > 1
            found[encoder] = Standing(encoder, head, scores[encoder], *place, gaps.get(pair), p_values.get(pair))
        return found


def plain_mean(line: Line, settings: Sequence[Setting], metric: str) -> float:
    """A line's score with no interval, which is quicker."""
    return Mean.across((one.dataset, Mean.of(line[one].scores(metric))) for one in settings).value
