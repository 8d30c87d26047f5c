"""Graphviz, for every picture: its escapes and its formats."""

import html

from pygraphviz import AGraph

from langrdp.core.errors import ArgumentError
from langrdp.core.files import PathLike, atomic, checked_path
from langrdp.export.wording import visible

FORMATS = ("svg", "png", "dot")


def escape(text: str) -> str:
    """One line of a label, plain or HTML-like. Graphviz reads backslashes and entities in both."""
    return html.escape(visible(text), quote=False).replace("\\", "\\\\")


def render(graph: AGraph, kind: str) -> bytes:
    picture: bytes = graph.to_string().encode() if kind == "dot" else graph.draw(None, kind, "dot")
    return picture


def write_graph(graph: AGraph, path: PathLike) -> None:
    """Write SVG, PNG or DOT, by the path's suffix."""
    kind = checked_path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise ArgumentError(f"Cannot tell how to draw {path}. End its name in .svg, .png or .dot.")
    with atomic(path) as draft:
        draft.write_bytes(render(graph, kind))
