"""A document as plain text or Markdown."""

import html
import re
import textwrap
from typing import Any

from tabulate import tabulate

from fsqs.report.document import Document, Entry, ReportTable


def as_text(document: Document) -> str:
    """Aligned columns for a terminal. A star marks the best."""
    parts = list(map(_text_table, document.tables))
    parts += ["\n".join(map(_wrapped, lines)) for lines in (document.method, document.missing) if lines]
    return "\n\n".join(parts).replace("Marked as best:", "* marks the best:") + "\n"


def as_notebook_html(document: Document) -> str:
    """Plain HTML tables, for a notebook's own style."""

    def paragraph(sentences: list[str]) -> str:
        return f"<p>{html.escape(' '.join(sentences))}</p>"

    parts = [
        paragraph([table.title]) + _laid_out(table, tablefmt="html", headers="firstrow") + paragraph(table.notes)
        for table in document.tables
    ]
    return "".join([*parts, paragraph(document.method + document.missing)]).replace(
        "Marked as best:", "* marks the best:"
    )


def _text_table(table: ReportTable) -> str:
    # Given as a row, the header isn't padded beyond its text.
    rule, header, *body, _ = _laid_out(table, tablefmt="simple").split("\n")
    return "\n".join([table.title, header, rule, *body, *map(_wrapped, table.notes)])


def _laid_out(table: ReportTable, **style: Any) -> str:
    rows = [list(map(Entry, table.columns)), *(row for block in table.blocks for row in block)]
    starred = {i for row in rows for i, entry in enumerate(row) if entry.best}
    texts = [[e.text + ("*" if e.best else " " if i in starred else "") for i, e in enumerate(row)] for row in rows]
    sides = ["left" if i < table.text_columns else "right" for i in range(len(table.columns))]
    return tabulate(texts, disable_numparse=True, colalign=sides, preserve_whitespace=True, **style)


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
    parts += [" ".join(map(escaped, document.method)), "\n".join(f"- {escaped(line)}" for line in document.missing)]
    return "\n\n".join(filter(None, parts)) + "\n"
