"""Graphviz, for every picture: its escapes and its formats."""

import html
import os
from collections.abc import Iterable

from pygraphviz import AGraph

from langrdp.core.errors import ArgumentError
from langrdp.core.files import STDERR, PathLike, atomic, captured_stderr, checked_path
from langrdp.export.wording import visible

FORMATS = ("svg", "pdf", "png", "dot")
# All have the same widths, so that a browser's text fits the boxes that were laid out here.
FONT = "Helvetica,Arial,Liberation Sans,sans-serif"
INK, GREY, PALE = "#1f2933", "#616e7c", "#aab4be"
BLUE, SKY, TINT = "#0b62d6", "#7fb0f0", "#e3effd"


Line = tuple[str, str]  # its text and its colour


def escape(text: str) -> str:
    """One line of a label, plain or HTML-like. Graphviz reads backslashes and entities in both."""
    return html.escape(visible(text), quote=False).replace("\\", "\\\\")


def label(lines: Iterable[Line], align: str = "center") -> str:
    """An HTML-like label, or nothing if there is no line."""
    fonts = [f'<font color="{colour}">{escape(text)}</font>' for text, colour in lines]
    cell = f'<td balign="{align}">{"<br/>".join(fonts)}{"<br/>" * (align == "left")}</td>'
    return f'<<table border="0" cellspacing="0" cellpadding="4"><tr>{cell}</tr></table>>' * bool(
        fonts
    )


def stacked(labels: Iterable[str]) -> str:
    """Several HTML-like labels as one."""
    rows = "".join(f"<tr><td>{each[1:-1]}</td></tr>" for each in labels if each)
    return rows and f'<<table border="0" cellspacing="4">{rows}</table>>'


def render(graph: AGraph, kind: str) -> bytes:
    if kind == "dot":
        return bytes(graph.to_string(), "utf-8")
    # pygraphviz brings a Fontconfig of its own, which grumbles from C at the system's settings.
    with captured_stderr() as said:
        picture = bytes(graph.draw(None, kind, "dot"))
    if others := b"".join(line for line in said if not line.startswith(b"Fontconfig")):
        os.write(STDERR, others)
    return picture


def write_graph(graph: AGraph, path: PathLike) -> None:
    """Write SVG, PDF, PNG or DOT, by the path's suffix."""
    kind = checked_path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise ArgumentError(
            f"Cannot tell how to draw {path}. End its name in .svg, .pdf, .png or .dot."
        )
    with atomic(path) as draft:
        draft.write_bytes(render(graph, kind))
