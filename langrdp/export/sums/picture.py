"""A plot of weights with their errors, as one Graphviz table."""

from itertools import pairwise
from textwrap import shorten

from pygraphviz import AGraph

from langrdp.core.wording import counted
from langrdp.export.graphs import BLUE, GREY, INK, PALE, SKY, escape
from langrdp.export.picture import Picture
from langrdp.export.sums.weights import Weight
from langrdp.model.rows import RowFormat

HALF_WIDTH = 110  # points, on each side of zero
MOST_ROWS = 40


class WeightsPicture(Picture):
    def __init__(self, form: RowFormat, weights: list[Weight], finding: str) -> None:
        super().__init__(form)
        self._weights, self._finding = weights[:MOST_ROWS], finding
        self._left_out = len(weights) - len(self._weights)

    def fill(self, graph: AGraph) -> None:
        heads = ["", "term", "toward", "weight", "", "fading"]
        rows, last = ["".join(_cell(head, GREY) for head in heads)], ""
        is_several = len({weight.target for weight in self._weights}) > 1
        for weight in self._weights:
            group = f"{weight.target}: " * is_several + weight.source
            cells = [
                _cell(group * (group != last), BLUE),
                _cell(shorten(weight.term, 48, placeholder="…"), INK),
                _cell(self.abbreviated(weight.toward), INK),
                _cell(f"{weight.weight:+.2f} ± {weight.error:.2f}", INK),
                f"<td>{self._bar(weight)}</td>",
                _cell(weight.fading, GREY),
            ]
            rows, last = [*rows, "".join(cells)], group
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        table = f'<<table border="0" cellspacing="3" cellpadding="0">{body}</table>>'
        graph.add_node("weights", label=table, shape="plain", style="", fontsize=11)

    def key(self) -> list[str]:
        return [
            "Each weight is in log-odds. That of a number is for one standard deviation, and that "
            "of one value is against the column's commonest value. The light bar spans two "
            "standard errors each way, and the grey line is zero."
        ]

    def notes(self) -> list[str]:
        left_out = [f"Left out: {counted(self._left_out, 'weight')}."] * bool(self._left_out)
        return [self._finding, *left_out]

    def _bar(self, weight: Weight) -> str:
        """A strip of cells, one for each run of points of one colour."""
        scale = (HALF_WIDTH - 2) / max(abs(w.weight) + 2 * w.error + 1e-9 for w in self._weights)
        low, mark, high = (round((weight.weight + k * weight.error) * scale) for k in (-2, 0, 2))
        edges = sorted({-HALF_WIDTH, low, mark - 1, mark + 2, high + 1, 0, 1, HALF_WIDTH})
        cells = []
        for start, stop in pairwise(edges):
            colour = BLUE if mark - 1 <= start < mark + 2 else SKY if low <= start <= high else ""
            colour = colour if start else colour or PALE
            size = f'width="{stop - start}" height="{14 if start else 17}" fixedsize="true"'
            cells.append(f"<td {size}" + f' bgcolor="{colour}"' * bool(colour) + "></td>")
        return (
            f'<table border="0" cellspacing="0" cellpadding="0"><tr>{"".join(cells)}</tr></table>'
        )


def _cell(text: str, colour: str) -> str:
    return f'<td align="left"><font color="{colour}"> {escape(text)}   </font></td>'
