"""A report's tables and sentences, in no format yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from fsqs.benchmark.cell import MissingCell
from fsqs.benchmark.metrics import DETECTION
from fsqs.report.comparison import Verdict, judge, shown_metrics
from fsqs.report.options import METRICS, ReportOptions
from fsqs.report.rows import Row, grouped, head_names, on_all_episodes
from fsqs.report.statistics import Estimate, Mean
from fsqs.system.wording import counted, figure, some_of


@dataclass(frozen=True)
class Entry:
    """One cell of a table."""

    text: str
    best: bool = False


@dataclass(frozen=True)
class ReportTable:
    """Rows in blocks, which are ruled off from each other."""

    title: str
    columns: list[str]
    text_columns: int
    """How many columns hold words. The rest hold numbers."""
    blocks: list[list[list[Entry]]]
    notes: list[str] = field(default_factory=list)
    groups: list[tuple[str, int]] = field(default_factory=list)
    """Headings above the columns of numbers, each with how many it spans."""


@dataclass(frozen=True)
class Document:
    """Tables, how to read them, and what is missing."""

    tables: list[ReportTable]
    method: list[str]
    missing: list[str]
    overview: ReportTable | None = None
    """One table of means, if it was asked for beside the others."""


def make_document(
    rows: Sequence[Row], missing: Sequence[MissingCell], options: ReportOptions, both: bool = False
) -> Document:
    """Lay out a table per setting, or the overview. With `both`, several tables get an overview too."""
    verdicts = judge(rows, options)
    if options.overview and rows:
        tables = [_overview(rows, verdicts, options)]
    else:
        tables = [_table(group, verdicts, options) for group in grouped(rows, lambda row: row.setting).values()]
    overview = _overview(rows, verdicts, options) if both and len(tables) > 1 else None
    method = [*heads_in_full(rows), *_method(rows, options)] if rows else []
    return Document(tables, method, list(describe_missing(missing)), overview)


def heads_in_full(rows: Sequence[Row]) -> list[str]:
    """Spell out the heads that a suite has given short names."""
    named = {row.record.head: row.record.head_fingerprint for row in rows if "name" in row.record.head_fingerprint}
    meant = {name: one.get("head", name) for name, one in named.items() if "tuned" not in one}
    full = [f"{name} is {head}" for name, head in meant.items() if head != name]
    return [f"Heads: {'; '.join(full)}."] if full else []


def _table(rows: list[Row], verdicts: dict[Row, Verdict], options: ReportOptions) -> ReportTable:
    seeds = any(len(row.cells) > 1 for row in rows)
    baselines = {base.record.head for row in rows if (base := verdicts[row].baseline)}
    against = f"vs {next(iter(baselines))}" if len(baselines) == 1 else "vs baseline"
    metrics = shown_metrics(rows)
    metrics |= {} if options.metric in metrics else {options.metric: METRICS[options.metric]}
    found = DETECTION if rows[0].cells[0].detection else {}
    paid = any(row.usage for row in rows)
    columns = [
        "encoder",
        "head",
        "kind",
        *metrics.values(),
        *["seed SD"] * seeds,
        against,
        "p",
        *found.values(),
        "ECE",
        "time (s)",
        *["tokens in", "tokens out", "money"] * paid,
    ]

    def entries(row: Row) -> list[Entry]:
        record, verdict = row.record, verdicts[row]
        kind = ("transductive" if record.transductive else "inductive") + ", balanced" * record.assumes_balance
        spread, seconds = row.seed_spread(options.metric), np.mean([cell.record.seconds for cell in row.cells])
        errors = [cell.calibration_error for cell in row.cells if cell.calibration_error is not None]
        scores = [
            Entry(interval(row.mean(metric).estimate), verdict.best and metric == options.metric) for metric in metrics
        ]
        rest = [
            *["" if spread is None else f"{spread:.2f} of {len(row.cells)}"] * seeds,
            interval(verdict.difference, "+") if verdict.difference else "baseline" * (verdict.baseline is row),
            p_text(verdict.p_value),
            *(interval(Mean.of(np.concatenate([c.detection[name] for c in row.cells])).estimate) for name in found),
            f"{np.mean(errors):.1f}" if errors else "",
            "" if (record.imported or record.published) and not seconds else f"{seconds:.2f}",
            *map(figure, row.usage or [None] * 3 * paid),
        ]
        return [*map(Entry, (encoder_name(row), record.head, kind)), *scores, *map(Entry, rest)]

    blocks = grouped(rows, lambda row: (row.record.encoder, row.record.transductive)).values()
    return ReportTable(rows[0].setting.title, columns, 3, [list(map(entries, block)) for block in blocks], _notes(rows))


def _overview(rows: Sequence[Row], verdicts: dict[Row, Verdict], options: ReportOptions) -> ReportTable:
    """One line per setting and encoder, and one column per head."""
    heads = head_names(rows)
    lines = grouped(rows, lambda row: (row.setting, row.record.encoder)).values()
    by_dataset = grouped(rows, lambda row: row.record.dataset)
    shared, common = _shared_details(rows), {name: _shared_details(group) for name, group in by_dataset.items()}

    def entries(line: list[Row]) -> list[Entry]:
        first, found = line[0], {row.record.head: row for row in line}
        protocol = ", ".join(part for part in first.setting.details if part not in common[first.record.dataset])
        scores = [
            Entry(f"{row.scores(options.metric).mean():.1f}", verdicts[row].best) if row else Entry("")
            for row in map(found.get, heads)
        ]
        return [*map(Entry, (first.record.dataset, protocol, encoder_name(first))), *scores]

    blocks = [list(map(entries, block)) for block in grouped(lines, lambda line: line[0].record.dataset).values()]
    by_head = grouped(whole := on_all_episodes(rows), lambda row: row.record.head)
    count = len({(row.setting, row.record.encoder) for row in whole})
    means = [
        f"{np.mean([row.scores(options.metric).mean() for row in own]):.1f}" if len(own) == count else ""
        for own in (by_head.get(head, []) for head in heads)
    ]
    blocks.append([list(map(Entry, ["mean", "", "", *means]))])
    widths = [width for row in rows if (width := row.mean(options.metric).estimate.ci95) is not None]
    notes = [f"The 95% intervals are ± {min(widths):.1f} to ± {max(widths):.1f}."] if widths else []
    if not all(row.record.protocol.all_queries for row in rows):
        notes.append("They are about the rows at hand, not new ones.")
    for dataset, group in by_dataset.items():
        remarks = (
            [f"{', '.join(parts)}."] if (parts := [part for part in common[dataset] if part not in shared]) else []
        )
        remarks += [*dict.fromkeys(note for row in group for note in caveats([row])), *_worst_warnings(group)]
        notes += [f"{dataset}: {' '.join(remarks)}"] if remarks else []
    title = ", ".join([f"Mean {METRICS[options.metric]}", *shared])
    return ReportTable(title, ["dataset", "protocol", "encoder", *heads], 3, blocks, notes)


def _shared_details(rows: Sequence[Row]) -> list[str]:
    settings = {row.setting for row in rows}
    return [part for part in rows[0].setting.details if all(part in setting.details for setting in settings)]


def encoder_name(row: Row) -> str:
    """Name a row's encoder, with its precision unless that is the usual one."""
    precision = row.record.encoder_fingerprint.get("precision")
    return row.record.encoder if precision in (None, "fp32") else f"{row.record.encoder} [{precision}]"


def interval(value: Estimate, sign: str = "") -> str:
    """Spell a mean with its interval."""
    return f"{value.mean:{sign}.2f}" + ("" if value.ci95 is None else f" ± {value.ci95:.2f}")


def p_text(p_value: float | None) -> str:
    """Spell a p-value."""
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _notes(rows: list[Row]) -> list[str]:
    episode_set = rows[0].cells[0].episode_set
    notes = [f"The intervals are about these {episode_set.rows_used:,} rows, not new ones."] * (
        len(rows[0].scores("f1")) > 1 and not rows[0].record.protocol.all_queries
    )
    if rows[0].record.protocol.imbalance or rows[0].record.protocol.zipf:
        notes.append(
            f"Realised skew: the largest class has {episode_set.largest_share:.0f}% of the queries on average."
        )
    return [*notes, *caveats(rows), *_worst_warnings(rows)]


def _worst_warnings(rows: list[Row]) -> list[str]:
    return max((cell for row in rows for cell in row.cells), key=lambda cell: cell.episode_set.redrawn).warnings


def caveats(rows: Sequence[Row]) -> list[str]:
    """Say what a reader should know about the rows of one setting."""
    cut = {row.record.encoder: row.record.truncated for row in rows if row.record.truncated}
    notes = [f"Rows truncated to fit {encoder}: {count:,}." for encoder, count in cut.items()]
    warnings = [(row.record.encoder, row.record.encoder_warning) for row in rows]
    warnings += [(row.record.head, row.record.head_warning) for row in rows]
    notes += dict.fromkeys(f"Warning about {name}: {warning}" for name, warning in warnings if warning)
    several = len({row.record.encoder for row in rows}) > 1
    if tuned := [_tuned(row, several) for row in rows if "tuned" in row.record.head_fingerprint]:
        notes.append(f"Tuned on validation data: {'; '.join(tuned)}.")
    if imported := dict.fromkeys(row.record.head for row in rows if row.record.imported):
        notes.append(f"Imported, and listed under the encoder whose heads it is compared with: {', '.join(imported)}.")
    for row in {row.record.head: row for row in rows if row.record.imported or row.usage}.values():
        if invalid := sum(cell.answers.invalid for cell in row.cells):
            count = f"{invalid:,} of {sum(cell.episodes.query.size for cell in row.cells):,}"
            notes.append(f"Answers of {row.record.head} that were missing or invalid, and count as wrong: {count}.")
    if any("@" in name for row in rows for name in (row.record.dataset, row.record.encoder, row.record.head)):
        notes.append("A tag after @ tells apart versions of the data, the model or the code.")
    return [*notes, *rows[0].cells[0].episode_set.notes]


def _tuned(row: Row, with_encoder: bool) -> str:
    record = row.record
    return f"{record.head} ({record.head_fingerprint['tuned']})" + (f" with {record.encoder}" if with_encoder else "")


def _method(rows: Sequence[Row], options: ReportOptions) -> Iterator[str]:
    family = "dataset and protocol" if options.baseline_encoder else "dataset, protocol and encoder"
    yield "Scores are percentages; F1 is macro-F1 per episode. ± is a 95% t-interval over episodes."
    if any(row.cells[0].episodes.multi_label for row in rows):
        yield "With several labels a row, micro-F1 pools all labels, and accuracy is the exact match of a row's labels."
    if any(row.record.protocol.whole_splits for row in rows):
        yield "Where one episode holds all the rows of two splits, the interval and the tests are over its queries."
    if any(row.record.protocol.all_queries for row in rows):
        yield "Where episodes share all their queries, the interval and the tests cover new rows as well as new draws."
    if any(row.cells[0].detection for row in rows):
        yield "F1, accuracy and ECE are over the known queries."
        if not options.overview:
            yield "AUROC, AUPR and P@90 (precision at 90% recall) say how well the unknown queries are found."
    if any(len(row.cells) > 1 for row in rows):
        yield (
            "Seeds are pooled. The interval takes the trained models and sampled rows as fixed; seed SD is the "
            "standard deviation of the seeds' means."
        )
    if not options.overview:
        yield (
            f"Differences are paired, in {METRICS[options.metric]}. p is Holm-corrected over the comparisons with "
            f"the baseline in one {family}."
        )
    yield (
        f"Marked as best: not beaten both significantly (Holm, over all pairs in one {family}) and by more "
        f"than {options.margin:g} points."
    )
    if not options.overview:
        yield "balanced: assumes balanced queries. ECE: calibration error. time: in the head, for all episodes."
        if any(row.usage for row in rows):
            yield "A language model's time, tokens and money, at your price, are what its replies took when first sent."


def describe_missing(missing: Sequence[MissingCell]) -> Iterator[str]:
    """Say, once for each reason, which cells have no result."""
    for (failed, reason), group in grouped(missing, lambda cell: (cell.failed, cell.reason)).items():
        names = [sorted({getattr(cell, part) for cell in group}) for part in ("dataset", "encoder", "head")]
        which = "; ".join(some_of(some, 4) for some in names)
        count = counted(len(group), "cell")
        yield f"{'Failed' if failed else 'Not run'}: {count} ({which}). {reason}"
