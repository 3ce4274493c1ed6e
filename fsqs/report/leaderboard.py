"""The leaderboard: encoders ranked with inductive heads and again with transductive ones, and what each costs."""

from collections.abc import Iterator, Sequence
from typing import Any

from fsqs.benchmark.cell import CellRecord
from fsqs.errors import FsqsError
from fsqs.heads.framework.catalogue import SAFE_HEAD
from fsqs.report.comparison import shown_metrics
from fsqs.report.document import Document, Entry, ReportTable, encoder_name, interval, p_text
from fsqs.report.options import METRICS, ReportOptions
from fsqs.report.rows import Row, Setting, grouped
from fsqs.report.standings import EncoderRanking, Line, Standing, plain_mean
from fsqs.report.statistics import Mean
from fsqs.system.digests import digest
from fsqs.system.wording import counted, figure, some_of
from fsqs.tracks import tracks

DEVELOPMENT, HELD_OUT = "development", "held-out"
COSTS = {"seconds": "cost (s)", "tokens": "tokens", "money": "money"}


class Leaderboard:
    """The settings that all encoders were scored on, and their rankings.

    The `main` ranking has inductive heads, if there are any. The `second` has `auto`, or other transductive heads.
    """

    def __init__(self, rows: Sequence[Row], options: ReportOptions) -> None:
        rows = [row for row in rows if not (row.record.imported or row.record.first_of or row.usage)]
        priced = {_work(row) for row in rows if row.record.embedding_money}  # a price alone makes no other encoder
        rows = [row for row in rows if row.record.embedding_money or _work(row) not in priced]
        self.options, by_encoder = options, grouped(rows, encoder_name)
        own = [{row.setting for row in some} for some in by_encoder.values()]
        every = {row.setting: row.record for row in rows}
        self.settings = [setting for setting in every if all(setting in some for some in own)]
        if not self.settings:
            raise FsqsError(
                "The encoders share no finished setting. Run more, or choose some with --where encoder=A,B."
            )
        self.left_out = sorted({setting.dataset for setting in every.keys() - self.settings})
        groups = {(row.record.dataset, row.record.group) for row in rows}
        self.development = [one for one in self.settings if (one.dataset, DEVELOPMENT) in groups]
        self.ranked = [one for one in self.settings if one not in self.development] or self.settings
        kinds = {dataset: kind for track in tracks() for dataset, kind in track.kinds.items()}
        by_kind = grouped(self.settings, lambda one: kinds.get(every[one].source.get("source", ""), one.dataset))
        self.kinds: dict[str, list[Setting]] = dict(sorted(by_kind.items()))
        lines = [line for encoder, some in by_encoder.items() for line in self._whole_lines(encoder, some)]
        inductive = [line for line in lines if not _record(line).transductive]
        transductive = [line for line in lines if _record(line).transductive]
        default = [line for line in transductive if _record(line).head_fingerprint.get("head") == SAFE_HEAD]
        self.rankings = [self._ranking(some) for some in (inductive, default or transductive) if some]
        if any(len(_sides(ranking)) > 1 for ranking in self.rankings):  # then published scores alone add nothing
            self.rankings = [ranking for ranking in self.rankings if _sides(ranking) != {True}]
        self.main, self.second = self.rankings[0], self.rankings[1] if len(self.rankings) > 1 else None
        self.lines = {name: line for ranking in self.rankings[::-1] for name, line in ranking.lines.items()}
        self.unlike = [line[self.settings[0]] for line in lines if _encoder(line) not in self.lines]

    def _whole_lines(self, encoder: str, rows: Sequence[Row]) -> list[Line]:
        lines = [{row.setting: row for row in some} for some in grouped(rows, lambda row: row.record.head).values()]
        if not (whole := [line for line in lines if line.keys() >= set(self.settings)]):
            raise FsqsError(f"No head of {encoder} was scored on every setting. Run more, or choose some with --where.")
        return [{setting: line[setting] for setting in self.settings} for line in whole]

    def _ranking(self, lines: Sequence[Line]) -> EncoderRanking:
        """Where a run meets published scores, only the heads that both have count. With none, the run stands alone."""
        sides = grouped(lines, lambda line: _record(line).published)
        if len(sides) > 1:
            shared = set(map(_head, sides[True])) & set(map(_head, sides[False]))
            lines = [line for line in lines if _head(line) in shared] or sides[False]
        return EncoderRanking(grouped(lines, _encoder), self.development or self.settings, self.options)

    def costs(self, settings: Sequence[Setting], encoder: str) -> dict[str, float | None]:
        """The seconds, tokens and money that embedding 1,000 rows takes, in the mean over the datasets."""
        records = {setting.dataset: self.lines[encoder][setting].record for setting in settings}.values()
        found = {name: [getattr(record, f"embedding_{name}") for record in records] for name in COSTS}
        return {name: None if None in some else 1000 * sum(some) / len(some) for name, some in found.items()}

    def _gain(self, settings: Sequence[Setting], encoder: str) -> Mean | None:
        lines = [ranking.lines[encoder] for ranking in self.rankings if encoder in ranking.lines]
        return self.main.mean(settings, lines[1], lines[0]) if len(lines) > 1 else None

    def _standings(self, settings: Sequence[Setting]) -> dict[str, list[Standing | None]]:
        """Each encoder's place in each ranking, in the order of the ranking that has the most."""
        found = [ranking.standings(settings) for ranking in self.rankings]
        order = (encoder for standings in sorted(found, key=len, reverse=True) for encoder in standings)
        return {encoder: [standings.get(encoder) for standings in found] for encoder in order}

    def table(self, kind: str | None = None) -> ReportTable:
        """The rankings with a column per kind of job or, within one kind, with a column per dataset."""
        settings, metric = self.kinds[kind] if kind else self.ranked, METRICS[self.options.metric]
        standings, parts = self._standings(settings), self._parts(kind)
        body = [self._entries(settings, encoder, places, parts) for encoder, places in standings.items()]
        shown = [name for name in body[0] if name not in ("tokens", "money") or any(line[name].text for line in body)]
        datasets = list(dict.fromkeys(setting.dataset for setting in settings))
        which = kind or (HELD_OUT if self._holds_out else "all")
        title = f"Encoders by mean {metric}: {which} ({counted(len(datasets), 'dataset')})"
        notes = [f"Ranked on {some_of(datasets, 20)}."]
        for ranking in self.rankings:
            by_head = grouped(ranking.lines, lambda encoder: _record(ranking.lines[encoder]).head)  # noqa: B023
            whose = "head" if ranking is self.main else "transductive head"
            notes += [f"The {whose} of {', '.join(encoders)}: {head}." for head, encoders in by_head.items()]
        columns = [name.removeprefix("part ") for name in shown]
        return ReportTable(title, columns, 2, [[[line[name] for name in shown] for line in body]], notes)

    def _entries(
        self, settings: Sequence[Setting], encoder: str, places: list[Standing | None], parts: dict[str, Any]
    ) -> dict[str, Entry]:
        one, several = places[0], len(self.lines) > 1
        entries = {"rank": _rank(one), "encoder": Entry(encoder), METRICS[self.options.metric]: _score(one, several)}
        entries["vs first"] = Entry(interval(one.behind.estimate, "+") if one and one.behind else "")
        entries["p"] = Entry(p_text(one.p_value if one else None))
        for other, heading in self._other_metrics().items():
            entries[heading] = Entry(f"{plain_mean(self.lines[encoder], settings, other):.1f}" if one else "")
        if self.second:
            heads, gain = {_record(line).head for line in self.second.lines.values()}, self._gain(settings, encoder)
            name = heads.pop() if len(heads) == 1 else "transductive"
            entries |= {f"with {name}": _score(places[1], len(self.second.lines) > 1), "its rank": _rank(places[1])}
            entries["gain"] = Entry(interval(gain.estimate, "+") if gain else "")
        entries |= {COSTS[name]: Entry(figure(cost)) for name, cost in self.costs(settings, encoder).items()}
        for name, part in parts.items():
            own = part.get(encoder)
            entries[f"part {name}"] = Entry(f"{own.score.value:.1f}", own.rank == 1 and several) if own else Entry("")
        return entries

    def _other_metrics(self) -> dict[str, str]:
        """Where rows have several labels, the metrics that don't decide the rank are shown too."""
        shown = shown_metrics([row for line in self.lines.values() for row in line.values()])
        return {key: name for key, name in shown.items() if key != self.options.metric and "micro_f1" in shown}

    def _parts(self, kind: str | None) -> dict[str, dict[str, Standing]]:
        parts = grouped(self.kinds[kind], lambda setting: setting.dataset) if kind else dict(self.kinds)
        if not kind and self.development:
            parts = {DEVELOPMENT: self.development, **parts}
        return {name: self.main.standings(settings) for name, settings in parts.items() if len(parts) > 1}

    def records(self) -> list[dict[str, Any]]:
        """A flat record per encoder."""
        parts, standings = self._parts(None), self._standings(self.ranked)
        records = [self._flat(encoder, places, parts) for encoder, places in standings.items()]
        blank = dict.fromkeys(["rank", *(name for record in sorted(records, key=len)[::-1] for name in record)])
        return [blank | record for record in records]

    def _flat(self, encoder: str, places: list[Standing | None], parts: dict[str, Any]) -> dict[str, Any]:
        metric, line = self.options.metric, self.lines[encoder]
        record: dict[str, Any] = {"encoder": encoder}
        if one := places[0]:
            record |= {"rank": one.rank, "head": one.head, **_estimate(metric, one.score), "p_holm": one.p_value}
            record |= _estimate("difference", one.behind)
            record |= {other: plain_mean(line, self.ranked, other) for other in self._other_metrics()}
            record |= {f"{metric}_{name}": part[encoder].score.value for name, part in parts.items()}
        if self.second and (two := places[1]):
            record |= {"transductive_rank": two.rank, "transductive_head": two.head}
            record |= _estimate(f"transductive_{metric}", two.score) | _estimate(
                "gain", self._gain(self.ranked, encoder)
            )
        return record | {f"{name}_per_1000": cost for name, cost in self.costs(self.ranked, encoder).items()}

    def document(self, missing: list[str]) -> Document:
        """The rankings, and how to read them."""
        return Document([self.table()], list(self._method()), missing)

    @property
    def _holds_out(self) -> bool:
        return bool(self.development) and self.ranked is not self.settings

    def _method(self) -> Iterator[str]:
        if self._holds_out:
            yield "Each encoder has its best head on the development group. The kinds' columns hold both groups."
        else:
            yield "No datasets are held out, so each head was chosen on the scores shown, which flatters them."
        if self.second:
            yield "Encoders are ranked with inductive heads, and again with transductive ones. The gain is paired."
        yield "Every dataset counts once. ± is a 95% interval for these datasets, and says nothing of others."
        yield (
            "A rank is 1 plus the number of encoders that are ahead both significantly (paired t-tests, Holm over all "
            f"pairs) and by more than {self.options.margin:g} points, or the rank above if that is worse. = is a tie. "
            "Marked as best: rank 1 in its column."
        )
        yield "Costs are for 1,000 rows: seconds on the machine that embedded them, and tokens as a server counted."
        if self.left_out:
            yield f"Settings that some encoder lacks are left out, in {some_of(self.left_out, 20)}."
        for head, rows in grouped(self.unlike, lambda row: row.record.head).items():
            names = some_of(list(map(encoder_name, rows)), 20)
            yield f"Not ranked, as the others lack their head, {head}, or have another version of it: {names}."


def _work(row: Row) -> tuple[Any, ...]:
    return row.setting, row.record.vectors_key, row.record.head, row.record.published


def _record(line: Line) -> CellRecord:
    return next(iter(line.values())).record


def _encoder(line: Line) -> str:
    return encoder_name(next(iter(line.values())))


def _sides(ranking: EncoderRanking) -> set[bool]:
    return {_record(line).published for line in ranking.lines.values()}


def _head(line: Line) -> str:
    return digest(_record(line).head_fingerprint)


def _rank(one: Standing | None) -> Entry:
    return Entry("" if one is None else f"{one.rank}=" if one.is_tied else str(one.rank))


def _score(one: Standing | None, has_rivals: bool) -> Entry:
    return Entry(interval(one.score.estimate), one.rank == 1 and has_rivals) if one else Entry("")


def _estimate(name: str, mean: Mean | None) -> dict[str, Any]:
    return {name: mean and mean.value, f"{name}_ci95": mean and mean.estimate.ci95}
