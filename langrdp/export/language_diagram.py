"""A picture of a language's DFA."""

from pathlib import Path
from textwrap import wrap

from pygraphviz import AGraph

from langrdp.core.errors import ArgumentError, LimitError
from langrdp.core.files import PathLike, atomic
from langrdp.languages import Language
from langrdp.languages.sketches import sketch_of

FORMATS = ("svg", "png", "dot")
LINE_WIDTH = 48
MAX_LINES = 8


def draw_language(language: Language, path: PathLike) -> None:
    """Write the language's DFA as SVG, PNG or DOT, by the path's suffix."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise ArgumentError(f"Cannot tell how to draw {path}. End its name in .svg, .png or .dot.")
    picture = _picture(language, kind)
    with atomic(path) as draft:
        draft.write_bytes(picture)


def notebook_svg(language: Language) -> str | None:
    """None if the DFA is too large to draw, so that a notebook shows the text."""
    try:
        return _picture(language, "svg").decode()
    except LimitError:
        return None


def _picture(language: Language, kind: str) -> bytes:
    sketch = sketch_of(language)
    graph = AGraph(directed=True, strict=False, rankdir="LR", label=_label(str(language)))
    for state, accepting in enumerate(sketch.accepting):
        graph.add_node(state, shape="doublecircle" if accepting else "circle")
    for state, tests in sketch.starts.items():
        graph.add_node(f"start {state}", shape="point")
        graph.add_edge(f"start {state}", state, label=_label(tests))
    for (source, target), steps in sketch.arcs.items():
        graph.add_edge(source, target, label=_label(steps))
    picture: bytes = graph.to_string().encode() if kind == "dot" else graph.draw(None, kind, "dot")
    return picture


def _label(text: str) -> str:
    """Graphviz reads backslashes and entities in a label, and takes one in <...> for HTML."""
    visible = "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)
    lines = wrap(visible, LINE_WIDTH, max_lines=MAX_LINES, placeholder=" (and more)")
    escapes = str.maketrans({"\\": "\\\\", "&": "&amp;", "<": "&lt;"})
    return "\\n".join(line.translate(escapes) for line in lines)
