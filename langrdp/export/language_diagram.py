"""A picture of a language's DFA."""

from textwrap import wrap

from pygraphviz import AGraph

from langrdp.core.errors import LimitError
from langrdp.core.files import PathLike
from langrdp.episodes.alphabet import Alphabet
from langrdp.export.graphs import escape, render, write_graph
from langrdp.export.wording import visible
from langrdp.languages import Language
from langrdp.languages.dfa.labelling import LabelledDFA, labelled

LINE_WIDTH = 48
MAX_LINES = 8


def draw_language(language: Language, alphabet: Alphabet, path: PathLike) -> None:
    """Write the language's DFA over a log's kinds of step as SVG, PNG or DOT."""
    write_graph(_graph(language, labelled(language.recognizer_within(alphabet))), path)


def language_svg(language: Language) -> str | None:
    """None if the DFA is too large to draw, so that a notebook shows the text."""
    try:
        return render(_graph(language, labelled(language.recognizer)), "svg").decode()
    except LimitError:
        return None


def _graph(language: Language, dfa: LabelledDFA) -> AGraph:
    graph = AGraph(directed=True, strict=False, rankdir="LR", label=_label(str(language)))
    for state, accepting in enumerate(dfa.accepting):
        graph.add_node(state, shape="doublecircle" if accepting else "circle")
    for state, tests in dfa.starts.items():
        graph.add_node(f"start {state}", shape="point")
        graph.add_edge(f"start {state}", state, label=_label(tests))
    for (source, target), steps in dfa.arcs.items():
        graph.add_edge(source, target, label=_label(steps))
    return graph


def _label(text: str) -> str:
    lines = wrap(visible(text), LINE_WIDTH, max_lines=MAX_LINES, placeholder=" (and more)")
    return "\\n".join(map(escape, lines))
