"""LaTeX: a document from which each table can be copied whole, or one table to input."""

import itertools
import math
import re
import statistics
import textwrap
from collections.abc import Iterator

from annotation.results.charts.layout import is_wide
from annotation.results.document import Document
from annotation.results.writers.text import one_line
from autometrics.scoring.tables import Cell, Table

_MATH = {
    **{"−": "-", "<": "<", ">": ">", "|": "|", "′": "'", "≤": r"\le", "≥": r"\ge", "≈": r"\approx"},
    **{"↑": r"\uparrow", "↓": r"\downarrow", "√": r"\surd", "α": r"\alpha", "β": r"\beta", "ρ": r"\rho"},
    **{"±": r"\pm", "†": r"^\dagger", "‡": r"^\ddagger"},
}
_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # At the start of a row, [ and * would be read as part of the \\ before them.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {sign: f"${command}$" for sign, command in _MATH.items()}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"`": r"\textasciigrave{}", '"': "''", "“": "``", "”": "''", "–": "--"}
    | {"’": "'", "…": r"\ldots{}"}
)
_LAST_LATIN = "\u017f"
_ROWS_IN_SMALL = 30
_ROWS_ON_A_PAGE = 64
_CHARACTERS_ON_A_LINE = 100
_CHARACTERS_IN_A_COLUMN = 52
_CHARACTERS_ON_A_PAGE = 115
_LINES_OF_PANELS = 48


def latex(document: Document) -> str:
    if document.is_one_table:
        [(name, table)] = document.tables.items()
        return _one_float(name, table)
    blocks = [
        f"\\section*{{{_escaped(document.title)}}}",
        *map(_escaped, [*document.cautions, document.methods]),
        *("\n".join(_table(name, table)) for name, table in document.tables.items()),
    ]
    body = "\n\n".join(blocks)
    unusual = {character for character in body if character > _LAST_LATIN}
    if any(map(is_wide, unusual)):
        fonts = r"\usepackage[scheme=plain]{ctex}"
    else:
        fonts = r"\usepackage{fontspec}" if unusual else r"\usepackage[T1]{fontenc}\usepackage{lmodern}"
    preamble = [
        f"% !TEX program = {'xelatex' if unusual else 'pdflatex'}",
        r"\documentclass{article}",
        r"\usepackage[a4paper,margin=15mm]{geometry}",
        fonts,
        "% A paper that takes one of these tables needs the next line.",
        r"\usepackage{booktabs,graphicx,longtable}",
        r"\extrafloats{100}",
    ]
    return "\n".join([*preamble, r"\begin{document}", "", body, "", r"\end{document}", ""])


def _one_float(name: str, table: Table) -> str:
    """One float, for a paper to `\\input`. If it is wide, it spans both of a page's columns."""
    kind = "table*" if _width(table) > _CHARACTERS_IN_A_COLUMN else "table"
    panels = _panels(table)
    grids = [_tabular(panel, [_row(row, stacked=False) for row in panel.rows]) for panel in panels]
    if len(grids) > 1:
        parted = [line for grid in grids for line in (r"\\ \addlinespace[1.5ex]", *grid)][1:]
        grids = [[r"\begin{tabular}{@{}c@{}}", *parted, r"\end{tabular}"]]
    body = "\n".join(_float(kind, "t", _caption(name, table), table, grids[0]))
    needs = r"% Needs \usepackage{booktabs,graphicx}."
    if any(character > _LAST_LATIN for character in body):
        needs += " Some of its letters need XeLaTeX, with fontspec or, for Chinese, ctex."
    return f"{needs}\n{body}\n"


def _table(name: str, table: Table) -> Iterator[str]:
    caption = _caption(name, table)
    stacked = len(table.rows) <= _ROWS_IN_SMALL and _width(table) > _CHARACTERS_ON_A_LINE
    rows = [_row(row, stacked=stacked) for row in table.rows]
    if len(rows) <= _ROWS_ON_A_PAGE:
        yield from _float("table", "htbp", caption, table, _tabular(table, rows))
        return
    head = _head(table)
    yield from [r"\clearpage{\footnotesize", f"\\begin{{longtable}}{{{_alignment(table)}}}", caption + r" \\"]
    yield from [*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot", *rows]
    yield f"\\end{{longtable}}\n{_escaped(' '.join(table.notes))}\\par}}"


def _caption(name: str, table: Table) -> str:
    words = _escaped(table.full_caption)
    return f"\\caption{{{words}}}\\label{{tab:{re.sub('[^A-Za-z0-9]+', '-', name.lower())}}}"


def _float(kind: str, place: str, caption: str, table: Table, grid: list[str]) -> Iterator[str]:
    yield from [f"\\begin{{{kind}}}[{place}]", caption, r"\smallskip\centering"]
    yield r"\small" if len(table.rows) <= _ROWS_IN_SMALL else r"\footnotesize"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield "\n".join(grid) + "}"
    if notes := _escaped(" ".join(table.notes)):
        yield f"\\par\\smallskip\\parbox{{\\linewidth}}{{\\footnotesize {notes}}}"
    yield f"\\end{{{kind}}}"


def _tabular(table: Table, rows: list[str]) -> list[str]:
    if 0 < table.apart < len(rows):
        rows = [*rows[: table.apart], r"\midrule", *rows[table.apart :]]
    begin = f"\\begin{{tabular}}{{{_alignment(table)}}}"
    return [begin, *_head(table), *rows, r"\bottomrule", r"\end{tabular}"]


def _panels(table: Table) -> list[Table]:
    """Columns too many to read across a page go one part below another, as far as the page is long."""
    wanted = math.ceil(_width(table) / _CHARACTERS_ON_A_PAGE)
    count = max(1, min(wanted, _LINES_OF_PANELS // (len(table.rows) + 5)))
    rest = range(1, len(table.columns))
    runs = [list(run) for _, run in itertools.groupby(rest, lambda n: table.groups[n] if table.groups else n)]
    parts: dict[int, list[int]] = {}
    for run in runs:
        # A group stays whole, in the part where its middle falls.
        parts.setdefault(int((statistics.fmean(run) - 0.5) * count / len(rest)), [0]).extend(run)
    return [table.part(places) for places in parts.values()]


def _alignment(table: Table) -> str:
    return "l" + "r" * (len(table.columns) - 1)


def _head(table: Table) -> list[str]:
    lines = [" & ".join(map(_heading, table.columns)) + r" \\"]
    if spans := table.spans:
        groups = (
            f"\\multicolumn{{{size}}}{{c}}{{{_heading(name, max(16, 14 * size), 'c')}}}"
            for name, size in spans
        )
        ends = itertools.accumulate(size for _, size in spans)
        rules = (
            f"\\cmidrule(lr){{{end - size + 1}-{end}}}"
            for (name, size), end in zip(spans, ends, strict=True)
            if name
        )
        lines = [" & ".join(groups) + r" \\", "".join(rules), *lines]
    return [r"\toprule", *lines, r"\midrule"]


def _width(table: Table) -> int:
    columns = zip(*table.rows, strict=False)
    return sum(3 + max(len(cell.text) + len(cell.detail) for cell in column) for column in columns)


def _heading(text: str, width: int = 16, side: str = "r") -> str:
    # An arrow stays with the word before it.
    text = re.sub(" (?=[↑↓]$)", "\u00a0", text)
    lines = [_escaped(line) for line in textwrap.wrap(text, width, break_long_words=False)]
    return _stack(lines, "b", side) if len(lines) > 1 else "".join(lines)


def _row(row: list[Cell], *, stacked: bool) -> str:
    cells = [_escaped(f"{row[0].text} {row[0].detail}"), *(_cell(cell, stacked=stacked) for cell in row[1:])]
    return " & ".join(cells) + (r" \\ \addlinespace[2pt]" if stacked else r" \\")


def _cell(cell: Cell, *, stacked: bool) -> str:
    text = f"\\textbf{{{_escaped(cell.text)}}}" if cell.strong else _escaped(cell.text)
    if not cell.detail:
        return text
    detail = f"{{\\scriptsize {_escaped(cell.bracketed)}}}"
    return _stack([text, detail], "t") if stacked else f"{text} {detail}"


def _stack(lines: list[str], position: str, side: str = "r") -> str:
    return f"\\begin{{tabular}}[{position}]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _escaped(text: str) -> str:
    # Braces keep the two hyphens of a name from joining into a dash.
    return "-{}-".join(part.translate(_ESCAPES) for part in one_line(text).split("--"))
