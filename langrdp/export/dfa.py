"""An automata-lib DFA as a graph, by the conventions of AALpy and LearnLib."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pygraphviz import AGraph

from langrdp.export.graphs import escape

if TYPE_CHECKING:
    from automata.fa.dfa import DFA


def dfa_graph(dfa: DFA) -> AGraph:
    graph = AGraph(name="dfa", directed=True, strict=False, rankdir="LR", kind="dfa")
    for state in sorted(dfa.states):
        graph.add_node(f"s{state}", shape="doublecircle" if state in dfa.final_states else "circle")
    for state, arrows in sorted(dfa.transitions.items()):
        for symbol, target in sorted(arrows.items()):
            graph.add_edge(f"s{state}", f"s{target}", label=escape(str(symbol)))
    graph.add_node("__start0", label="", shape="none")
    graph.add_edge("__start0", f"s{dfa.initial_state}")
    return graph
