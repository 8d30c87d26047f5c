"""A mixture's picture: the pictures of its kinds, side by side."""

from collections.abc import Sequence
from textwrap import wrap

from pygraphviz import AGraph

from langrdp.export.graphs import GREY, INK, PALE, blank_graph, label
from langrdp.export.view import Picture
from langrdp.export.wording import percent

KINDS_IN_A_ROW = 3
CAPTION_WIDTH = 60  # characters, under each kind


def side_by_side(pictures: Sequence[Picture], weights: Sequence[float]) -> AGraph:
    whole = blank_graph(any(picture.is_tall for picture in pictures), [])
    whole.graph_attr.update(pack=16, packmode=f"array_tu{KINDS_IN_A_ROW}", compound=True)
    for kind, (picture, weight) in enumerate(zip(pictures, weights, strict=True), start=1):
        caption = wrap(" ".join(picture.caption()), CAPTION_WIDTH)
        title = [(f"Kind {kind}: {percent(weight)} of the log", INK), *((x, GREY) for x in caption)]
        frame = whole.add_subgraph(name=f"cluster_{kind}", sortv=kind, color=PALE, labelloc="t")
        frame.graph_attr["label"] = label(title)
        _copy(picture.graph(captioned=False), frame, f"{kind}_")
    return whole


def _copy(graph: AGraph, into: AGraph, prefix: str) -> None:
    for node in graph.nodes():
        into.add_node(prefix + node, **_attributes(node.attr))
    for edge in graph.edges():
        into.add_edge(prefix + edge[0], prefix + edge[1], **_attributes(edge.attr))
    for group in graph.subgraphs():
        nodes, name = [prefix + node for node in group.nodes()], f"{group.name}_{prefix}"
        into.add_subgraph(nodes, name, **{"label": "", **_attributes(group.graph_attr)})


def _attributes(given: AGraph) -> dict[str, str]:
    """Graphviz gives an HTML-like label back without its outer brackets."""
    return {key: f"<{x}>" if x.startswith("<table") else x for key, x in given.items()}
