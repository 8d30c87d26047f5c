"""A plot of weights with their errors, as one Graphviz table."""

from itertools import pairwise
from textwrap import shorten, wrap

from pygraphviz import AGraph

from langrdp.export.graphs import BLUE, CAPTION_WIDTH, GREY, INK, PALE, SKY, blank_graph, escape
from langrdp.export.sums.weights import Weight

HALF_WIDTH = 110  # points, on each side of zero
MOST_ROWS = 40
KEY = (
    "Each weight is in log-odds, and a number's is for one standard deviation. The light bar spans "
    "two standard errors each way, and the grey line is zero."
)


class WeightsPicture:
    is_tall = False
    states: tuple[int, ...] = ()

    def __init__(self, weights: list[Weight], finding: str) -> None:
        self._weights, self._finding = weights[:MOST_ROWS], finding
        self._left_out = len(weights) - len(self._weights)

    def graph(self, *, captioned: bool = True) -> AGraph:
        graph = blank_graph(False, wrap(" ".join(self.caption()), CAPTION_WIDTH) * captioned)
        heads = ["", "term", "toward", "weight", "", "fading"]
        rows, last = ["".join(_cell(head, GREY) for head in heads)], ""
        is_several = len({weight.target for weight in self._weights}) > 1
        for weight in self._weights:
            group = f"{weight.target}: " * is_several + weight.source
            cells = [
                _cell(group * (group != last), BLUE),
                _cell(shorten(weight.term, 48, placeholder="…"), INK),
                _cell(weight.toward, INK),
                _cell(f"{weight.weight:+.2f} ± {weight.error:.2f}", INK),
                f"<td>{self._bar(weight)}</td>",
                _cell(weight.fading, GREY),
            ]
            rows, last = [*rows, "".join(cells)], group
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        table = f'<<table border="0" cellspacing="0" cellpadding="0">{body}</table>>'
        graph.add_node("weights", label=table, shape="plain", style="", fontsize=11)
        return graph

    def caption(self) -> list[str]:
        return [
            self._finding,
            KEY,
            *[f"{self._left_out} weights are left out."] * bool(self._left_out),
        ]

    def _bar(self, weight: Weight) -> str:
        """A strip of cells, one for each run of points of one colour."""
        scale = (HALF_WIDTH - 2) / max(abs(w.weight) + 2 * w.error + 1e-9 for w in self._weights)
        low, mark, high = (round((weight.weight + k * weight.error) * scale) for k in (-2, 0, 2))
        edges = sorted({-HALF_WIDTH, low, mark - 1, mark + 2, high + 1, 0, 1, HALF_WIDTH})
        cells = []
        for start, stop in pairwise(edges):
            colour = BLUE if mark - 1 <= start < mark + 2 else SKY if low <= start <= high else ""
            colour = colour if start else colour or PALE
            size = f'width="{stop - start}" height="{10 if start else 20}" fixedsize="true"'
            cells.append(f"<td {size}" + f' bgcolor="{colour}"' * bool(colour) + "></td>")
        return (
            f'<table border="0" cellspacing="0" cellpadding="0"><tr>{"".join(cells)}</tr></table>'
        )


def _cell(text: str, colour: str) -> str:
    return f'<td align="left"><font color="{colour}"> {escape(text)}   </font></td>'
