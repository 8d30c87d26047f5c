"""What all pictures of models share: their style, their layout on a page, and their captions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from textwrap import wrap

from pygraphviz import AGraph

from langrdp.export.graphs import FONT, GREY, Line, label, render, stacked
from langrdp.export.wording import abbreviations
from langrdp.model.rows import RowFormat

USUAL_STATES, MAX_STATES = 30, 300
PAGE, LEGIBLE = (10, 15), 0.5  # its width and height in inches, and the least scale on it
CAPTION_WIDTH, LONGEST_LINE = 92, 52  # characters
MOST_LINES = 3  # on an arrow


class Picture(ABC):
    states: Sequence[int] = ()  # those of the model's own that it draws

    def __init__(self, form: RowFormat) -> None:
        labels = (each for own in (*form.labels, form.alphabet.observations) for each in own)
        self._abbreviations, self._legend = abbreviations(labels), dict[str, str]()

    @abstractmethod
    def fill(self, graph: AGraph) -> None:
        """Add the nodes and the edges."""

    @abstractmethod
    def key(self) -> list[str]:
        """Sentences on how to read a picture of its kind."""

    def notes(self) -> list[str]:
        """Sentences on this one alone, such as what it leaves out."""
        return []

    def footers(self) -> list[str]:
        """HTML-like labels that stand below the graph, once that is filled."""
        entries = (f"{short} is {full}" for short, full in sorted(self._legend.items()))
        lines = (x for e in entries for x in wrap(e, CAPTION_WIDTH, max_lines=4, placeholder="…"))
        return [label(((line, GREY) for line in lines), align="left")]

    def by_detail(self) -> Sequence["Picture"]:
        """Itself, among any versions that show less and more of the rare traffic."""
        return [self]

    def graph(self, *, captioned: bool = True) -> AGraph:
        graph = self.filled(self._layout[0] if len(self.states) <= USUAL_STATES else "TB")
        caption = paragraph([*self.key(), *self.notes()] * captioned, CAPTION_WIDTH)
        graph.graph_attr["label"] = stacked([*self.footers(), caption])
        return graph

    @property
    def is_legible(self) -> bool:
        return self._layout[1] >= LEGIBLE

    @cached_property
    def _layout(self) -> tuple[str, float]:
        """The direction that fits a page best, and the scale at which it then does."""
        scales = {way: _scale_on_page(self.filled(way)) for way in ("LR", "TB")}
        return max(scales.items(), key=lambda pair: pair[1])

    def filled(self, direction: str) -> AGraph:
        self.fill(graph := blank_graph(direction))
        return graph

    def label(self, lines: Iterable[Line]) -> str:
        """With the log's long labels abbreviated, and entered in the legend."""
        return label((self.abbreviated(text), colour) for text, colour in lines)

    def arrow_label(self, lines: list[Line]) -> str:
        if len(lines) > MOST_LINES:
            lines[MOST_LINES - 1 :] = [(f"and {len(lines) - MOST_LINES + 1:,} more", GREY)]
        broken = []
        for text, colour in lines:  # a long step goes on in a line of its own, from its "→"
            text = self.abbreviated(text)
            parts = re.split(" (?=→ )", text, maxsplit=1) if len(text) > LONGEST_LINE else [text]
            broken += [(part, colour) for part in parts]
        return label(broken)

    def abbreviated(self, text: str) -> str:
        for full, short in self._abbreviations.items():
            if full in text:
                text, self._legend[short] = text.replace(full, short), full
        return text


def blank_graph(direction: str) -> AGraph:
    graph = AGraph(name="rdp", directed=True, strict=False, size="120,120", rankdir=direction)
    graph.graph_attr.update(fontname=FONT, fontsize=11, nodesep=0.3, ranksep=0.3)
    graph.graph_attr.update(pad=0.2, nslimit=20)
    graph.node_attr.update(fontname=FONT, fontsize=12, shape="box", width=0.45, color=GREY)
    graph.node_attr.update(style="rounded,filled", fillcolor="white", height=0.4, margin="0.04,0")
    graph.edge_attr.update(fontname=FONT, fontsize=11, arrowsize=0.55, color=GREY)
    return graph


def paragraph(sentences: list[str], width: int) -> str:
    return label((line, GREY) for line in wrap(" ".join(sentences), width))


def by_traffic(share: float) -> dict[str, float]:
    """The style of an arrow that has this share of the busiest one's traffic."""
    return {"penwidth": round(0.6 + 2.6 * share**0.7, 2), "weight": 1 + round(20 * share)}


def _scale_on_page(graph: AGraph) -> float:
    width, height = map(float, render(graph, "plain").split()[2:4])
    return min(1, PAGE[0] / max(width, 1), PAGE[1] / max(height, 1))
