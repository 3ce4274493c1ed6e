"""A document as plain text, Markdown or LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator

from fsqs.report.document import Document, ReportTable


def as_text(document: Document) -> str:
    """Aligned columns for a terminal. A star marks the best."""
    parts = ["\n".join(text_table(table)) for table in document.tables]
    parts += ["\n".join(map(_wrapped, lines)) for lines in (document.method, document.gaps) if lines]
    return "\n\n".join(parts).replace("Marked as best:", "* marks the best:") + "\n"


def text_table(table: ReportTable) -> Iterator[str]:
    """Yield one table's lines."""
    starred = {i for block in table.blocks for row in block for i, entry in enumerate(row) if entry.best}
    rows = [[name + " " * (i in starred) for i, name in enumerate(table.columns)]] + [
        [entry.text + ("*" if entry.best else " " * (i in starred)) for i, entry in enumerate(row)]
        for block in table.blocks
        for row in block
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield table.title
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        padded = (f"{text:{'<' if i < table.text_columns else '>'}{widths[i]}}" for i, text in enumerate(row))
        yield "  ".join(padded).rstrip()
    yield from map(_wrapped, table.notes)


def _wrapped(sentence: str) -> str:
    return textwrap.fill(sentence, 110, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def as_markdown(document: Document) -> str:
    """GitHub's tables. The best are bold."""

    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_|<>\[\]&$~])", r"\\\1", " ".join(text.split()))

    parts = []
    for table in document.tables:
        rule = ["---" if index < table.text_columns else "--:" for index in range(len(table.columns))]
        body = [
            [f"**{escaped(entry.text)}**" if entry.best else escaped(entry.text) for entry in row]
            for block in table.blocks
            for row in block
        ]
        lines = [f"| {' | '.join(row)} |" for row in (list(map(escaped, table.columns)), rule, *body)]
        parts += [f"### {escaped(table.title)}", "\n".join(lines), " ".join(map(escaped, table.notes))]
    parts += [
        " ".join(map(escaped, document.method)),
        "\n".join(f"- {escaped(gap)}" for gap in document.gaps),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "},
}


def _latex(text: str) -> str:
    """Escape text. What pdfLaTeX has no glyph for is written as its code point."""

    def one(character: str) -> str:
        known = character.isascii() and character.isprintable()
        accented = "À" <= character <= "ÿ" and unicodedata.decomposition(character)
        return _LATEX.get(character) or (character if known or accented else f"U+{ord(character):04X}")

    return "".join(map(one, text))


def as_latex(document: Document) -> str:
    """A whole document, from which each `tabular` can be lifted. It needs booktabs and graphicx."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\setlength{\parindent}{0pt}",
        r"\begin{document}",
    ]
    for table in document.tables:
        lines += _latex_table(table)
    lines += [rf"{_latex(sentence)}\par" for sentence in (*document.method, *document.gaps)]
    return "\n".join([*lines, r"\end{document}", ""])


def _latex_table(table: ReportTable) -> Iterator[str]:
    alignment = "l" * table.text_columns + "r" * (len(table.columns) - table.text_columns)
    rows = [(index == 0, row) for block in table.blocks for index, row in enumerate(block)]
    yield rf"\subsection*{{{_latex(table.title)}}}"
    for start in range(0, len(rows), 40):  # a page at a time
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield rf"\begin{{tabular}}{{{alignment}}}"
        yield r"\toprule"
        yield " & ".join(map(_latex, table.columns)) + r" \\"
        for index, (opens_block, row) in enumerate(rows[start : start + 40]):
            yield from [r"\midrule"] * (opens_block or index == 0)
            cells = (rf"\textbf{{{_latex(entry.text)}}}" if entry.best else _latex(entry.text) for entry in row)
            yield "{}" + " & ".join(cells) + r" \\"
        yield r"\bottomrule"
        yield r"\end{tabular}}\par\smallskip"
    yield rf"{{\small {' '.join(map(_latex, table.notes))}\par}}\bigskip"
