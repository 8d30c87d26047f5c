"""A mixture's picture: the pictures of its kinds, side by side."""

from collections.abc import Sequence
from textwrap import wrap

from pygraphviz import AGraph

from langrdp.export.graphs import GREY, INK, PALE, blank_graph, label
from langrdp.export.view import Picture
from langrdp.export.wording import percent

CAPTION_WIDTH = 60  # characters, under each kind


def side_by_side(pictures: Sequence[Picture], weights: Sequence[float]) -> AGraph:
    whole = blank_graph(True, [])
    for kind, (picture, weight) in enumerate(zip(pictures, weights, strict=True), start=1):
        caption = wrap(" ".join(picture.caption()), CAPTION_WIDTH)
        title = [(f"Kind {kind}: {percent(weight)} of the log", INK), *((x, GREY) for x in caption)]
        _add(picture.graph(captioned=False), whole, f"{kind}_", label(title))
    return whole


def _add(graph: AGraph, whole: AGraph, prefix: str, title: str) -> None:
    for node in graph.nodes():
        whole.add_node(prefix + node, **_attributes(node.attr))
    for edge in graph.edges():
        whole.add_edge(prefix + edge[0], prefix + edge[1], **_attributes(edge.attr))
    nodes = [prefix + node for node in graph.nodes()]
    frame = whole.add_subgraph(nodes, f"cluster_{prefix}", color=PALE, labelloc="t", label=title)
    for group in graph.subgraphs():
        nodes, name = [prefix + node for node in group.nodes()], f"{group.name}_{prefix}"
        frame.add_subgraph(nodes, name, **{"label": "", **_attributes(group.graph_attr)})


def _attributes(given: AGraph) -> dict[str, str]:
    """Graphviz gives an HTML-like label back without its outer brackets."""
    return {key: f"<{x}>" if x.startswith("<table") else x for key, x in given.items()}
