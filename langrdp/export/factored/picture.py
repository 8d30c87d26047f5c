"""A factored model as a diagram: each small automaton, and what each column depends on."""

from collections import defaultdict
from textwrap import wrap

from pygraphviz import AGraph

from langrdp.core.wording import counted
from langrdp.export.factored import phrases, sentences
from langrdp.export.graphs import BLUE, GREY, INK, PALE, TINT, escape, label
from langrdp.export.picture import Picture
from langrdp.export.wording import number
from langrdp.model.rows import RowFormat
from langrdp.model.trees.outline import Outline
from langrdp.patterns.memories import MemoryTerm, Stages

LINE_WIDTH = 64
MOST_ROWS = 30


class FactoredPicture(Picture):
    def __init__(self, form: RowFormat, outline: Outline, max_stages: int) -> None:
        super().__init__(form)
        self._outline, self._max_stages = outline, max_stages

    def fill(self, graph: AGraph) -> None:
        for place, term in reversed(list(enumerate(self._outline.memories))):
            self._add_memory(graph, place, term)

    def key(self) -> list[str]:
        has_stages = any(isinstance(term, Stages) for term in self._outline.memories)
        return [
            "An arrow is taken on any of its events. On any other step the stage stays."
        ] * has_stages

    def notes(self) -> list[str]:
        return [sentences.finding(self._outline)]

    def footers(self) -> list[str]:
        return [self._table(), *super().footers()]

    def _add_memory(self, graph: AGraph, place: int, term: MemoryTerm) -> None:
        title = sentences.title(self._outline, term)
        if not isinstance(term, Stages) or phrases.n_stages(term) > self._max_stages:
            words = [(line, INK) for line in wrap(phrases.remembered(term), LINE_WIDTH)]
            box = label([(title, GREY), *words])
            graph.add_node(f"memory {place}", label=box, color=BLUE, fillcolor=TINT, margin=0.1)
            return
        part = graph
        if len(self._outline.memories) > 1:
            part = graph.add_subgraph(name=f"cluster {place}", label=label([(title, GREY)]))
            part.graph_attr.update(color=PALE, style="rounded", labeljust="l", margin=14)
        part.add_node(f"{place} start", shape="point", fillcolor=GREY, width=0.06)
        for stage in range(phrases.n_stages(term)):
            pays = [(line, BLUE) for line in self._pays(term, stage)]
            look = {"color": BLUE, "fillcolor": TINT} if pays else {}
            part.add_node(f"{place} {stage}", label=label([(f"stage {stage}", INK), *pays]), **look)
        part.add_edge(f"{place} start", f"{place} 0")
        events = defaultdict[tuple[int, int], list[str]](list)
        for source, target, pattern in term.arcs:
            events[source, target] += phrases.events(pattern)
        for (source, target), names in events.items():
            either = " | ".join(names)
            lines = [either] if len(either) <= LINE_WIDTH // 2 else names
            text = self.arrow_label([(line, INK) for line in lines])
            part.add_edge(f"{place} {source}", f"{place} {target}", label=text)

    def _pays(self, term: MemoryTerm, stage: int) -> list[str]:
        lines = []
        for conditions, mean, _ in sentences.best_payoffs(self._outline):
            own = [each for each in conditions if each.asked == (term, None)]
            if own and stage in own[0].passing:
                rest = [sentences.condition(self._outline, c) for c in conditions if c != own[0]]
                when = f" where {phrases.series(rest)}" if rest else ""
                lines += wrap(f"earns {number(mean)}{when}", LINE_WIDTH // 2)
        return lines

    def _table(self) -> str:
        rows = list(sentences.dependencies(self._outline).items())
        if len(rows) > MOST_ROWS:
            rows[MOST_ROWS - 2 : -1] = [("…", counted(len(rows) - MOST_ROWS + 1, "more column"))]

        def cell(text: str, colour: str, side: str) -> str:
            lines = (f'  {escape(line)}  <br align="{side}"/>' for line in wrap(text, LINE_WIDTH))
            font = f'<font color="{colour}" point-size="11">{"".join(lines) or " "}</font>'
            return f'<td align="{side}" valign="top">{font}</td>'

        cells = [cell("column", GREY, "right") + cell("depends on", GREY, "left")]
        cells += [cell(name, BLUE, "right") + cell(causes, INK, "left") for name, causes in rows]
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        return f'<<table border="0" cellspacing="0" cellpadding="2">{body}</table>>'
