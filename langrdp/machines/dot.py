"""The states and edges of a DOT file, through Graphviz's parser and by its rules for labels."""

import html
import re
from dataclasses import dataclass
from typing import NamedTuple

from pygraphviz import AGraph, DotError

from langrdp.core.errors import LimitError, ModelError
from langrdp.core.files import PathLike, captured_stderr, read_text

MAX_CHARACTERS = 16_000_000
UNSEEN_SHAPES = ("none", "plain", "plaintext", "point")  # of a node that only points at the start
ACCEPTING_SHAPES = ("doublecircle", "doubleoctagon")

# pygraphviz cannot tell <text> from "text", and fails on the name "". So both are marked first.
_HTML, _EMPTY = "\ue000", "\ue001"
_LEXEME = re.compile(
    r'"(?:[^"\\]|\\.)*+"?|//[^\n]*|^#[^\n]*|/\*.*?(?:\*/|\Z)|<(?:[^<>]|<[^<>]*+>)*+>',
    re.DOTALL | re.MULTILINE,
)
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
    writer: str  # the tool whose habits it shows, where that changes what labels mean
    initial: str
    labels: dict[str, str]  # of each state
    accepting: frozenset[str]
    edges: list[Edge]  # one for each line of a label


def read_diagram(path: PathLike) -> Diagram:
    graph = _parsed(path)
    nodes = {str(node): node.attr for node in graph.nodes()}
    edges = [
        Edge(str(edge[0]), str(edge[1]), edge.attr.get("label") or "") for edge in graph.edges()
    ]
    entered = {edge.target for edge in edges}
    labelled = {edge.source for edge in edges if edge.label.strip(_EMPTY)}
    bare = {edge.source for edge in edges} - labelled
    pointers = {
        node
        for node, style in nodes.items()
        if node.startswith("__start")
        or (node not in entered and node in bare)
        or (node not in entered and style.get("shape") in UNSEEN_SHAPES)
        or (node not in entered and "invis" in (style.get("style") or ""))
    }
    if graph.name == "rdp" and not any(node.startswith("__start") for node in pointers):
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
    writer = _writer(graph, pointers)
    return Diagram(
        str(path),
        graph.graph_attr.get("kind") or "",
        writer,
        initial.pop(),
        {node: _shown(style.get("label") or r"\N", node) for node, style in states.items()},
        frozenset(
            node
            for node, style in states.items()
            if style.get("shape") in ACCEPTING_SHAPES or style.get("peripheries") == "2"
        ),
        [
            edge._replace(label=line)
            for edge in edges
            if edge.source not in pointers
            for line in ([_shown(edge.label)] if writer == "FlexFringe" else _lines(edge.label))
        ],
    )


def _parsed(path: PathLike) -> AGraph:
    def marked(lexeme: re.Match[str]) -> str:
        if lexeme[0].startswith("<"):
            return f"<{_HTML}{lexeme[0][1:]}"
        return f'"{_EMPTY}"' if lexeme[0] == '""' else lexeme[0]

    if len(source := read_text(path)) > MAX_CHARACTERS:
        raise LimitError(f"{path} is past the limit of {MAX_CHARACTERS:,} characters for DOT.")
    try:
        with captured_stderr() as said:
            graph = AGraph().from_string(_LEXEME.sub(marked, source))
    except DotError:
        cause = b"".join(said[:1]).decode(errors="replace").removeprefix("Error:").strip()
        raise ModelError(f"{path} is not a DOT file: {cause or 'it holds no graph'}.") from None
    if not graph.is_directed():
        raise ModelError(f"The edges of {path} have no direction. Make it a digraph, with ->.")
    return graph


def _writer(graph: AGraph, pointers: set[str]) -> str:
    if graph.name == "MONA_DFA":
        return "LTLf2DFA"
    if pointers == {"I"} and graph.get_node("I").attr.get("width") == "0":
        return "Spot"
    if pointers == {"I"} and graph.name == "DFA":
        return "FlexFringe"
    return "AALpy or LearnLib" if any(node.startswith("__start") for node in pointers) else ""


def _lines(label: str) -> list[str]:
    """An edge may have a line or a table's row for each, or `input | input<br/>output`."""
    is_html = label.startswith(_HTML)
    if is_html and _ROW.search(label):
        rows = (_CELL.split(row)[:-1] for row in _ROW.split(label[1:])[:-1])
        cells = ([_shown(_HTML + cell) for cell in row] for row in rows)
        return [" / ".join(cell for cell in row if cell != "/") for row in cells]
    lines = [line.strip() for line in _shown(label).split("\n")]
    if is_html and len(lines) == 2 and "/" not in lines[0]:
        return [f"{word.strip()} / {lines[1]}" for word in lines[0].split("|")]
    return list(filter(None, lines)) or [""]


def _shown(label: str, node: str = "") -> str:
    """The text that Graphviz would draw. Only HTML has tags, and only quoted text has escapes."""
    if label.startswith(_HTML):
        label = re.sub("<[^<>]*>", "", _BREAK.sub("\n", label[1:].replace("\n", "")))
    else:
        escapes = {"N": node, "n": "\n", "l": "\n", "r": "\n"}
        label = re.sub(r"\\(.)", lambda escape: escapes.get(escape[1], escape[1]), label)
    label = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), label)
    return label.replace(_EMPTY, "").strip()
