"""Graphviz, for every picture: its escapes and its formats."""

import html
import os

from pygraphviz import AGraph

from langrdp.core.errors import ArgumentError
from langrdp.core.files import STDERR, PathLike, atomic, captured_stderr, checked_path
from langrdp.export.wording import visible

FORMATS = ("svg", "png", "dot")


def escape(text: str) -> str:
    """One line of a label, plain or HTML-like. Graphviz reads backslashes and entities in both."""
    return html.escape(visible(text), quote=False).replace("\\", "\\\\")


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
    """Write SVG, PNG or DOT, by the path's suffix."""
    kind = checked_path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise ArgumentError(f"Cannot tell how to draw {path}. End its name in .svg, .png or .dot.")
    with atomic(path) as draft:
        draft.write_bytes(render(graph, kind))
