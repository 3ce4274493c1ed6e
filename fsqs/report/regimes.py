"""What transduction gains, and where: each head's paired lead over the best inductive head, by regime."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fsqs.episodes.protocol import Protocol
from fsqs.errors import FsqsError
from fsqs.report.document import Document, Entry, ReportTable, heads_in_full
from fsqs.report.options import METRICS
from fsqs.report.rows import Row, grouped, head_names, on_all_episodes
from fsqs.report.statistics import Mean
from fsqs.system.wording import counted, some_of

RECENTER = "recenter+"
ALL = "all"


class Control(NamedTuple):
    """An inductive head behind `recenter`, and without it."""

    recentred: Row
    plain: Row


@dataclass(frozen=True)
class Family:
    """The heads of one setting and encoder."""

    heads: dict[str, Row]
    baseline: Row
    """The best inductive head."""
    control: Control | None
    """The best inductive head that was run both ways, if one was."""

    @classmethod
    def of(cls, rows: Sequence[Row], metric: str) -> Family | None:
        """Choose the baseline and the control. With no inductive head there is nothing to compare with."""
        inductive = [row for row in rows if not (row.record.transductive or row.record.imported or row.usage)]
        inductive.sort(key=lambda row: -row.scores(metric).mean())
        by_meaning = {_meaning(row): row for row in rows}
        controls = (Control(twin, row) for row in inductive if (twin := by_meaning.get(RECENTER + _meaning(row))))
        heads = {row.record.head: row for row in rows}
        return cls(heads, inductive[0], next(controls, None)) if inductive else None

    @property
    def dataset(self) -> str:
        """Its dataset's name."""
        return self.baseline.record.dataset

    @property
    def protocol(self) -> Protocol:
        """How its episodes were drawn."""
        return self.baseline.record.protocol


class Gain(NamedTuple):
    """One head's lead in one regime. The two parts need a control in every setting."""

    total: Mean
    recentring: Mean | None
    rest: Mean | None
    worst: Mean
    """The least lead in any one setting."""
    worst_at: Row


class Line(NamedTuple):
    """A regime of one modality. A field that is `all` is averaged over."""

    modality: str
    episodes: str = ALL
    shots: str = ALL
    queries: str = ALL


class Regimes:
    """The families of each regime, and the heads' gains there."""

    def __init__(self, rows: Sequence[Row], metric: str, decimals: int = 1) -> None:
        self.metric, self.decimals, whole = metric, decimals, on_all_episodes(rows)
        answered_all = {row.record.head for row in whole}
        self.partial = [name for name in head_names(rows) if name not in answered_all]
        groups = list(grouped(whole, lambda row: (row.setting, row.record.vectors_key)).values())
        own = [some for some in groups if not all(row.record.published for row in some)] or groups
        families = [family for some in own if len(some) > 1 and (family := Family.of(some, metric))]
        self.left_out = len(own) - len(families)
        controls = [family.control.recentred for family in families if family.control]
        references = {*controls, *(family.baseline for family in families)}
        compared = [row for family in families for row in family.heads.values() if row not in references]
        if not (compared or controls):
            raise FsqsError(
                "A gain needs an inductive head and another head, on the same episodes and encoder. "
                "Add some, as in --heads logistic,recenter+logistic,tim. "
                "Behind transductive batch norm no head is inductive, so give such a model --batch-norm conventional."
            )
        self.heads = head_names(compared or controls)
        self.controls = head_names(controls)
        self.baselines = head_names([family.baseline for family in families])
        self.full_names = heads_in_full([row for family in families for row in family.heads.values()])
        self.lines = dict(_lines(families))

    def gain(self, line: Line, head: str) -> Gain | None:
        """A head's gain in a regime. It has none unless it was scored in all of the regime's settings."""
        families = self.lines[line]
        if not all(head in family.heads for family in families):
            return None
        leads = {family.heads[head]: family.heads[head].minus(family.baseline, self.metric) for family in families}
        worst, recentring = min(leads, key=lambda row: leads[row].value), self.recentring(line)
        total = Mean.across((row.record.dataset, lead) for row, lead in leads.items())
        if not (recentring and worst.record.transductive):
            return Gain(total, recentring, None, leads[worst], worst)
        rests = ((one.dataset, one.heads[head].minus(one.baseline, self.metric, one.control)) for one in families)
        return Gain(total, recentring, Mean.across(rests), leads[worst], worst)

    def recentring(self, line: Line) -> Mean | None:
        """What the control gains in a regime."""
        controls = [family.control for family in self.lines[line] if family.control]
        if len(controls) < len(self.lines[line]):
            return None
        return Mean.across((plain.record.dataset, recentred.minus(plain, self.metric)) for recentred, plain in controls)

    def _datasets(self, line: Line) -> int:
        return len({family.dataset for family in self.lines[line]})

    def records(self) -> list[dict[str, Any]]:
        """A flat record for each regime and head."""
        records = []
        for line, head in ((line, head) for line in self.lines for head in self.heads):
            if gain := self.gain(line, head):
                record: dict[str, Any] = {**line._asdict(), "datasets": self._datasets(line), "head": head}
                for name, mean in zip(("gain", "recentring", "rest", "worst"), gain[:4], strict=True):
                    record |= dict(zip((name, f"{name}_ci95"), mean.estimate if mean else (None, None), strict=True))  # type: ignore[union-attr]
                records.append(record | {"worst_at": _place(gain.worst_at)})
        return records

    def document(self, missing: list[str]) -> Document:
        """The gains, the part of them that recentring doesn't give, and the worst losses."""
        gains = {line: [self.gain(line, head) for head in self.heads] for line in self.lines}
        recentring, metric = {line: self.recentring(line) for line in self.lines}, METRICS[self.metric]
        totals = {line: [one and one.total for one in some] for line, some in gains.items()}
        rests = {line: [recentring[line], *(one and one.rest for one in some)] for line, some in gains.items()}
        tables = [self._table(f"Gain in {metric} over the best inductive head", self.heads, totals)]
        if any(recentring.values()):
            title = "The part of that gain which recentring gives, and the rest for each head"
            tables.append(self._table(title, ["recentring", *self.heads], rests))
        worst = [
            [
                list(map(Entry, (line.modality, head, _place(one.worst_at), self._signed(one.worst))))
                for head, one in zip(self.heads, some, strict=True)
                if one
            ]
            for line, some in gains.items()
            if line == Line(line.modality)
        ]
        tables.append(ReportTable("Each head's worst setting", ["modality", "head", "setting", "gain"], 3, worst))
        return Document(tables, [*self._method(any(recentring.values())), *self.full_names], missing)

    def _table(self, title: str, columns: list[str], means: dict[Line, list[Mean | None]]) -> ReportTable:
        def entries(line: Line) -> list[Entry]:
            return list(map(Entry, [*line, str(self._datasets(line)), *map(self._signed, means[line])]))

        blocks = [list(map(entries, some)) for some in grouped(means, lambda line: line.modality).values()]
        return ReportTable(title, [*Line._fields, "datasets", *columns], len(Line._fields), blocks)

    def _signed(self, mean: Mean | None) -> str:
        if mean is None:
            return ""
        value, ci95 = mean.estimate
        return f"{value:+z.{self.decimals}f}" + ("" if ci95 is None else f" ± {ci95:.{self.decimals}f}")

    def _method(self, has_control: bool) -> Iterator[str]:
        yield f"The baseline is each setting's best inductive head: {some_of(self.baselines, 6)}."
        covers_new_rows = all(one.protocol.all_queries for some in self.lines.values() for one in some)
        rows = "new rows and draws" if covers_new_rows else "these rows, and not new ones"
        yield f"Gains are paired, and every dataset counts once. ± is a 95% interval for {rows}."
        if has_control:
            yield f"Recentring is the gain of {some_of(self.controls, 6)} over the same head without it."
        else:
            yield f"To see what mere recentring gives, run an inductive head both alone and behind {RECENTER}."
        if self.partial:
            yield f"Left out, as they answered only the first episodes: {some_of(self.partial, 6)}."
        if self.left_out:
            yield f"Left out, for want of an inductive head and another: {counted(self.left_out, 'setting')}."


def _lines(families: Sequence[Family]) -> Iterator[tuple[Line, list[Family]]]:
    """For each modality: each kind of episode by its shots, each number of queries if they vary, and all together."""
    by_modality = grouped(families, lambda family: family.baseline.record.modality)
    for modality, own in sorted(by_modality.items(), reverse=True):
        ordered = sorted(own, key=lambda family: _order(family.protocol))
        yield from grouped(ordered, lambda one: Line(modality, _kind(one.protocol), _shots(one.protocol))).items()  # noqa: B023
        by_queries = grouped(sorted(own, key=lambda one: one.protocol.queries), lambda one: _queries(one.protocol))
        if len(by_queries) > 1:
            yield from ((Line(modality, queries=queries), some) for queries, some in by_queries.items())
        yield Line(modality), own


def _kind(protocol: Protocol) -> str:
    kinds = {
        "shifted": protocol.shift,
        "mixed domains": protocol.mixed_domains,
        "skewed": protocol.imbalance or protocol.zipf or protocol.rare,
        "few present": protocol.present,
        "unknown rows": protocol.unknown,
        "skewed support": protocol.support_imbalance,
        "wrong labels": protocol.label_noise,
        "one against the rest": protocol.one_vs_rest,
        "names": protocol.names,
        "whole file": protocol.whole_splits or protocol.all_queries,
    }
    return ", ".join(name for name, applies in kinds.items() if applies) or "balanced"


def _order(protocol: Protocol) -> tuple[Any, ...]:
    return bool(protocol.shift), _kind(protocol), protocol.labelled or 0, protocol.shots


def _shots(protocol: Protocol) -> str:
    if protocol.whole_splits:
        return "a split"
    return counted(protocol.labelled, "label") if protocol.labelled else str(protocol.shots)


def _queries(protocol: Protocol) -> str:
    return "whole file" if protocol.whole_splits or protocol.all_queries else str(protocol.queries)


def _place(row: Row) -> str:
    return ", ".join([row.record.dataset, row.record.encoder, *row.record.protocol.details()[:-1]])


def _meaning(row: Row) -> str:
    return str(row.record.head_fingerprint.get("head", row.record.head))
