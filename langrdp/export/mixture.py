"""A mixture's picture: the pictures of its kinds, side by side."""

from collections.abc import Sequence

from pygraphviz import AGraph

from langrdp.export.graphs import INK, label, stacked
from langrdp.export.picture import CAPTION_WIDTH, Picture, blank_graph, paragraph
from langrdp.export.wording import percent

MOST_ACROSS = 3  # kinds


def side_by_side(pictures: Sequence[Picture], weights: Sequence[float]) -> AGraph:
    whole = blank_graph("TB")
    for kind, (picture, weight) in enumerate(zip(pictures, weights, strict=True), start=1):
        graph, title = picture.filled("TB"), f"Kind {kind}: {percent(weight)} of the log"
        notes = paragraph(picture.notes(), CAPTION_WIDTH // 2)
        _add(graph, whole, kind, stacked([label([(title, INK)]), notes, *picture.footers()]))
    key = dict.fromkeys(sentence for picture in pictures for sentence in picture.key())
    whole.graph_attr.update(label=paragraph([*key], CAPTION_WIDTH))
    whole.graph_attr.update(pack=16, packmode=f"array_tlu{MOST_ACROSS}", ranksep=0.2)
    return whole


def _add(graph: AGraph, whole: AGraph, kind: int, title: str) -> None:
    frame = whole.add_subgraph(name=f"cluster {kind}", label=title, sortv=kind)
    frame.graph_attr.update(peripheries=0, labelloc="t", margin=24)
    for node in graph.nodes():
        frame.add_node(f"{kind} {node}", **_attributes(node.attr))
    if not graph:  # Graphviz gives no title to an empty cluster
        frame.add_node(f"{kind} blank", shape="point", style="invis")
    for edge in graph.edges():  # when it packs clusters, it leaves no rank free for a label
        frame.add_edge(f"{kind} {edge[0]}", f"{kind} {edge[1]}", minlen=2, **_attributes(edge.attr))
    for group in graph.subgraphs():
        nodes = [f"{kind} {node}" for node in group.nodes()]
        frame.add_subgraph(nodes, f"{group.name} {kind}", **_attributes(group.graph_attr))


def _attributes(given: AGraph) -> dict[str, str]:
    """Graphviz gives an HTML-like label back without its outer brackets."""
    return {key: f"<{x}>" if x.startswith("<table") else x for key, x in given.items()}
