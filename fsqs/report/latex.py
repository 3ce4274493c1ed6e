"""A document as LaTeX: a whole one, or floating tables for a paper to `\\input`. Both need booktabs and graphicx."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from fsqs.errors import FsqsError
from fsqs.report.document import Document, Entry, ReportTable

_LINES_A_PAGE = 40
_CHARACTERS_A_COLUMN = 62
"""About the most that fit one column of a two-column page, once a table is scaled down a little."""
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_SPELLINGS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", '"': "''"},
    **{"–": "--", "\N{EM DASH}": "---", "\u2018": "`", "\u2019": "'", "“": "``", "”": "''", "…": r"\dots{}"},
    **{"²": "$^2$", "×": r"$\times$", "†": r"\dag{}", "‡": r"\ddag{}", "£": r"\pounds{}", "€": r"\texteuro{}"},
    **{"ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}"},
    **{
        unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"): f"$\\{name}$"
        for case, names in (("SMALL", _GREEK), ("CAPITAL", _CAPITALS))
        for name in names.split()
    },
}


def escaped(text: str) -> str:
    """Escape text. What pdfLaTeX has no glyph for is written as its code point."""

    def one(character: str) -> str:
        known = character.isascii() and character.isprintable()
        accented = "À" <= character <= "ÿ" and unicodedata.decomposition(character)
        return _SPELLINGS.get(character) or (character if known or accented else f"U+{ord(character):04X}")

    return "".join(map(one, text))


def as_latex(document: Document) -> str:
    """A whole document, with a section per table."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\setlength{\parindent}{0pt}",
        r"\begin{document}",
    ]
    for table in document.tables:
        lines.append(rf"\subsection*{{{escaped(table.title)}}}")
        for page in _pages(table):
            lines += [*_tabular(table, page, _plain), r"\par\smallskip"]
        lines.append(rf"{{\small {' '.join(map(escaped, table.notes))}\par}}\bigskip")
    lines += [rf"{escaped(sentence)}\par" for sentence in (*document.method, *document.missing)]
    return "\n".join([*lines, r"\end{document}", ""])


def as_floats(document: Document, caption: str | None, label: str, titled: bool = False) -> str:
    """A `table` per page of each table, or a `table*` if it is wide. The notes stand before it, as comments.

    `caption` is LaTeX, in which a bare % or & is taken as that character. Later tables' labels get -2, -3 and so on.
    If they are `titled`, each table's title follows the caption, to tell them apart.
    """
    if not re.fullmatch(r"[A-Za-z0-9:._/-]+", label):
        raise FsqsError(f"LaTeX can't take {label!r} as a label. Use letters, digits, : and -, as in tab:main.")
    lines = [r"% Needs \usepackage{booktabs,graphicx}.", *map(_comment, document.missing)]
    floats = [(table, page) for table in document.tables for page in _pages(table)]
    for number, (table, page) in enumerate(floats, 1):
        environment = "table*" if _width(table, page) > _CHARACTERS_A_COLUMN else "table"
        text = escaped(" ".join([f"{table.title}.", *document.method]).replace("Marked as best:", "Bold:"))
        if caption:
            text = re.sub(r"(?<!\\)([%&#])", r"\\\1", " ".join(caption.split()))
            text = f"{text.rstrip('.')}. {escaped(table.title)}." if titled else text
        lines += [
            *map(_comment, table.notes),
            rf"\begin{{{environment}}}[tp]",
            r"\centering",
            rf"\caption{{{text}}}",
            rf"\label{{{label if number == 1 else f'{label}-{number}'}}}",
            r"\smallskip\small\setlength{\tabcolsep}{4pt}",
            *_tabular(table, page, _with_small_interval),
            rf"\end{{{environment}}}",
        ]
    return "\n".join([*lines, ""])


Page = Sequence[tuple[bool, list[Entry]]]
"""Rows, each with whether it opens a block."""


def _pages(table: ReportTable) -> list[Page]:
    rows = [(index == 0, row) for block in table.blocks for index, row in enumerate(block)]
    return [rows[start : start + _LINES_A_PAGE] for start in range(0, len(rows) or 1, _LINES_A_PAGE)]


def _width(table: ReportTable, page: Page) -> int:
    columns = zip(table.columns, *([entry.text for entry in row] for _, row in page), strict=True)
    return sum(2 + max(len(line) for text in column for line in text.split("\n")) for column in columns)


def _tabular(table: ReportTable, page: Page, spell: Callable[[Entry], str]) -> Iterator[str]:
    numbers = len(table.columns) - table.text_columns
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{{'l' * table.text_columns}{'r' * numbers}}}"
    yield r"\toprule"
    if table.groups:
        spans = [rf"\multicolumn{{{count}}}{{c}}{{{escaped(name)}}}" for name, count in table.groups]
        yield "& " * table.text_columns + " & ".join(spans) + r" \\"
        ends = list(accumulate((count for _, count in table.groups), initial=table.text_columns))
        yield " ".join(rf"\cmidrule(lr){{{start + 1}-{end}}}" for start, end in pairwise(ends))
    yield " & ".join(map(_heading, table.columns)) + r" \\"
    for index, (opens_block, row) in enumerate(page):
        if opens_block or index == 0:
            yield r"\midrule"
        yield " & ".join(map(spell, row)) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}}"


def _heading(text: str) -> str:
    lines = list(map(escaped, text.split("\n")))
    return lines[0] if len(lines) == 1 else r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _plain(entry: Entry) -> str:
    return rf"\textbf{{{escaped(entry.text)}}}" if entry.best else escaped(entry.text)


def _with_small_interval(entry: Entry) -> str:
    if found := re.fullmatch(r"([\d.]+) ± ([\d.]+)", entry.text):
        return _plain(Entry(found[1], entry.best)) + rf"\,{{\scriptsize$\pm${found[2]}}}"
    return _plain(entry)


def _comment(text: str) -> str:
    return "% " + " ".join(text.split())
