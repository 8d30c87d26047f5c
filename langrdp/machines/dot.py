"""The states and edges of a DOT file, through Graphviz's parser."""

import html
import re
from dataclasses import dataclass
from typing import NamedTuple

from pygraphviz import AGraph, DotError

from langrdp.core.errors import LimitError, ModelError
from langrdp.core.files import PathLike, captured_stderr, read_text

MAX_CHARACTERS = 16_000_000
UNSEEN_SHAPES = ("none", "plain", "plaintext", "point")  # of a node that only points at the start

_TAG = re.compile(r"</?(?:table|tr|td|br|font|b|i|u|sub|sup)\b[^<>]*>", re.IGNORECASE)
_BREAK, _ROW, _CELL = (
    re.compile(tag, re.IGNORECASE) for tag in (r"<br\b[^<>]*>", "</tr>", "</td>")
)


class Edge(NamedTuple):
    source: str
    target: str
    label: str

    def __str__(self) -> str:
        return f'the edge {self.source} -> {self.target} ("{self.label}")'


@dataclass(frozen=True)
class Diagram:
    name: str
    kind: str  # as the file states it, if it does
    initial: str
    labels: dict[str, str]  # of each state
    accepting: frozenset[str]
    edges: list[Edge]  # one for each transition, though the file may draw several as one


def read_diagram(path: PathLike) -> Diagram:
    graph = _parsed(path)
    nodes = {str(node): node.attr for node in graph.nodes()}
    edges = [
        Edge(str(edge[0]), str(edge[1]), edge.attr.get("label") or "") for edge in graph.edges()
    ]
    entered = {edge.target for edge in edges}
    pointers = {
        node
        for node, style in nodes.items()
        if node.startswith("__start")
        or (
            node not in entered
            and (style.get("shape") in UNSEEN_SHAPES or style.get("style") == "invis")
        )
    }
    if graph.name == "rdp" and not pointers:
        raise ModelError(
            f"{path} is a picture of a model, and leaves arrows out. Load the model's own file, or "
            "one from `langrdp export --automaton`."
        )
    initial = {edge.target for edge in edges if edge.source in pointers}
    if len(initial) != 1 or entered & pointers:
        raise ModelError(
            f"{path} must mark one initial state, and marks {len(initial - pointers)}. "
            "Give it one edge such as __start0 -> s0."
        )
    states = {node: style for node, style in nodes.items() if node not in pointers}
    return Diagram(
        str(path),
        graph.graph_attr.get("kind") or "",
        initial.pop(),
        {
            node: _plain(style.get("label") or r"\N").replace(r"\N", node)
            for node, style in states.items()
        },
        frozenset(
            node
            for node, style in states.items()
            if style.get("shape") == "doublecircle" or style.get("peripheries") == "2"
        ),
        [
            edge._replace(label=line)
            for edge in edges
            if edge.source not in pointers
            for line in _transitions(edge.label)
        ],
    )


def _parsed(path: PathLike) -> AGraph:
    if len(source := read_text(path)) > MAX_CHARACTERS:
        raise LimitError(f"{path} is past the limit of {MAX_CHARACTERS:,} characters for DOT.")
    try:
        with captured_stderr() as said:
            graph = AGraph().from_string(source)
    except DotError:
        cause = b"".join(said[:1]).decode(errors="replace").removeprefix("Error:").strip()
        raise ModelError(f"{path} is not a DOT file: {cause or 'it holds no graph'}.") from None
    if not graph.is_directed():
        raise ModelError(f"The edges of {path} have no direction. Make it a digraph, with ->.")
    return graph


def _transitions(label: str) -> list[str]:
    """An edge may have a line or a table's row for each, or `input | input<br/>output`."""
    if _ROW.search(label):
        rows = (
            [_plain(cell, True) for cell in _CELL.split(row)[:-1]] for row in _ROW.split(label)[:-1]
        )
        return [" / ".join(cell for cell in row if cell != "/") for row in rows]
    lines = [_plain(line, "</" in label) for line in _BREAK.split(label)]
    if len(lines) == 2 and "/" not in lines[0]:
        return [f"{word.strip()} / {lines[1]}" for word in lines[0].split("|")]
    pieces = (piece.strip() for line in lines for piece in re.split(r"\\[nlr]|\n", line))
    return list(filter(None, pieces)) or [""]


def _plain(label: str, is_html: bool = False) -> str:
    """Graphviz reads entities in every label. A tag that nothing closes is a label's own text."""
    label = _TAG.sub("", label) if is_html or "</" in label or _BREAK.search(label) else label
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), label).strip()
