"""Graphviz, for every picture: its escapes and its formats."""

import html
import os
from collections.abc import Iterable

from pygraphviz import AGraph

from langrdp.core.errors import ArgumentError
from langrdp.core.files import STDERR, PathLike, atomic, captured_stderr, checked_path
from langrdp.export.wording import visible

FORMATS = ("svg", "pdf", "png", "dot")
CAPTION_WIDTH = 92  # characters
# All have the same widths, so that a browser's text fits the boxes that were laid out here.
FONT = "Helvetica,Arial,Liberation Sans,sans-serif"
INK, GREY, PALE = "#1f2933", "#616e7c", "#aab4be"
BLUE, SKY, TINT = "#0b62d6", "#7fb0f0", "#e3effd"


def escape(text: str) -> str:
    """One line of a label, plain or HTML-like. Graphviz reads backslashes and entities in both."""
    return html.escape(visible(text), quote=False).replace("\\", "\\\\")


def label(lines: Iterable[tuple[str, str]]) -> str:
    """An HTML-like label, from each line's text and colour."""
    fonts = [f'<font color="{colour}">{escape(text)}</font>' for text, colour in lines]
    table = '<<table border="0" cellspacing="0" cellpadding="4"><tr><td>{}</td></tr></table>>'
    return table.format("<br/>".join(fonts)) if fonts else ""


def blank_graph(is_tall: bool, caption: list[str]) -> AGraph:
    """The style that the pictures of models share."""
    graph = AGraph(name="rdp", directed=True, strict=False, size="120,120")
    graph.graph_attr.update(fontname=FONT, fontsize=11, nodesep=0.25, ranksep=0.3)
    graph.graph_attr.update(rankdir="TB" if is_tall else "LR", pad=0.2, nslimit=20)
    graph.node_attr.update(fontname=FONT, fontsize=13, shape="box", width=0.45)
    graph.node_attr.update(style="rounded,filled", height=0.4, margin="0.04,0")
    graph.edge_attr.update(fontname=FONT, fontsize=10, arrowsize=0.55)
    if caption:
        graph.graph_attr["label"] = label((line, GREY) for line in [" ", *caption])
    return graph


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
