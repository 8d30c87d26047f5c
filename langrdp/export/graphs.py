"""Graphviz, for every picture: its escapes and its formats."""

import html
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pygraphviz import AGraph

from langrdp.core.errors import ArgumentError
from langrdp.core.files import PathLike, atomic, checked_path
from langrdp.export.wording import visible

FORMATS = ("svg", "png", "dot")
STDERR = 2

_DRAWING = threading.Lock()


def escape(text: str) -> str:
    """One line of a label, plain or HTML-like. Graphviz reads backslashes and entities in both."""
    return html.escape(visible(text), quote=False).replace("\\", "\\\\")


def render(graph: AGraph, kind: str) -> bytes:
    if kind == "dot":
        return bytes(graph.to_string(), "utf-8")
    with _DRAWING, _without_font_warnings():
        return bytes(graph.draw(None, kind, "dot"))


@contextmanager
def _without_font_warnings() -> Iterator[None]:
    """pygraphviz brings a Fontconfig of its own, which grumbles from C at the system's settings."""
    with tempfile.TemporaryFile() as said, os.fdopen(os.dup(STDERR), "wb") as stderr:
        os.dup2(said.fileno(), STDERR)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), STDERR)
            said.seek(0)
            stderr.writelines(line for line in said if not line.startswith(b"Fontconfig"))


def write_graph(graph: AGraph, path: PathLike) -> None:
    """Write SVG, PNG or DOT, by the path's suffix."""
    kind = checked_path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise ArgumentError(f"Cannot tell how to draw {path}. End its name in .svg, .png or .dot.")
    with atomic(path) as draft:
        draft.write_bytes(render(graph, kind))
