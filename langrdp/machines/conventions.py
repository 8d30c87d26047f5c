"""Each tool's way to draw an automaton, brought to one transition an edge, or refused."""

import re
from dataclasses import replace

from langrdp.core.errors import ModelError
from langrdp.machines.dot import Diagram, Edge

NO_INPUT = "none"  # of a Markov chain
EMPTY_MOVES = ("ε", "ϵ", "λ", "eps", "epsilon", "<eps>")

_FORMULA = re.compile(r"(^|[ (])[!~¬] ?[\w(]|\w ?(&|&&|\||\|\||∧|∨) ?[\w(!~]")  # noqa: RUF001
_COMMA = re.compile(r",(?![^()\[\]]*[)\]])")  # outside brackets
_AS_IT_STANDS = "If each label is one input as it stands, add a line such as kind=dfa;"


def from_writer(diagram: Diagram) -> Diagram:
    """With the kind stated, where the tool that wrote it leaves no doubt."""
    if diagram.writer == "FlexFringe":
        return _from_flexfringe(diagram)
    labels = [edge.label for edge in diagram.edges]
    are_chances = all(re.fullmatch(r"[01](\.\d+)?|[\d.]+e-\d+", label) for label in labels)
    if are_chances and "." in "".join(labels) and not diagram.accepting:  # AALpy's Markov chain
        edges = [edge._replace(label=f"{NO_INPUT}:{edge.label}") for edge in diagram.edges]
        return replace(diagram, kind="mdp", edges=edges)
    for edge in diagram.edges:
        is_formula = diagram.writer in ("Spot", "LTLf2DFA") or (
            edge.label == "true" and "false" not in labels
        )
        if is_formula or ("/" not in edge.label and _FORMULA.search(edge.label)):
            raise ModelError(
                f"In {diagram.name}, {edge} carries a formula over propositions, and not one "
                "input. Draw an edge for each input or, to check a property, give its formula to "
                f"langrdp.ltl (--ltl). {_AS_IT_STANDS}"
            )
    return diagram


def with_single_inputs(diagram: Diagram, has_outputs: bool) -> Diagram:
    """`a, b` is two inputs, and so are `a, b/x` and `a/x, b/y`."""
    pieces = {edge: _listed(edge.label, has_outputs) for edge in diagram.edges}
    for edge, labels in pieces.items():
        if any(label.partition("/")[0].strip() in EMPTY_MOVES for label in labels):
            raise ModelError(
                f"In {diagram.name}, {edge} is an empty move (ε), so the machine is not "
                f"deterministic. Convert it first, as with automata-lib's DFA.from_nfa. "
                f"{_AS_IT_STANDS}"
            )
        if len(labels) > 1 and diagram.writer and _is_complete(diagram, has_outputs):
            raise ModelError(
                f"In {diagram.name}, {edge} may be one input or several. For several, give each "
                f"its own line. {_AS_IT_STANDS}"
            )
    edges = [edge._replace(label=label) for edge in diagram.edges for label in pieces[edge]]
    return replace(diagram, edges=edges)


def _listed(label: str, has_outputs: bool) -> list[str]:
    pieces = [piece.strip() for piece in _COMMA.split(label)]
    if has_outputs and not all("/" in piece for piece in pieces):
        inputs, slash, output = label.partition(" / " if " / " in f"{label} " else "/")
        return [f"{word}{slash}{output}" for word in _listed(inputs, False)]
    return pieces if all(pieces) else [label]


def _is_complete(diagram: Diagram, has_outputs: bool) -> bool:
    """Whether every state has a transition for each of several labels, were they single inputs."""
    moves = {(e.source, e.label.split("/")[0] if has_outputs else e.label) for e in diagram.edges}
    return (
        len(moves) == len(diagram.labels) * len({word for _, word in moves}) > len(diagram.labels)
    )


def _from_flexfringe(diagram: Diagram) -> Diagram:
    """A state says how many words of each type ended there, as in `fin: 1:20 ,`."""
    endings = {}
    for state, label in diagram.labels.items():
        found = re.search(r"fin: *(.*)", label)
        endings[state] = set(re.findall(r"(\S+):[1-9]\d* ,", found[1] if found else ""))
    types = set[str]().union(*endings.values())
    is_mixed = any(len(own) > 1 for own in endings.values())
    if not types or is_mixed or (len(types) > 1 and types != {"0", "1"}):
        raise ModelError(
            f"{diagram.name} is FlexFringe's, and does not say which states accept: each state's "
            "`fin:` must count words of type 1 alone, or of type 0 alone. Learn it as a DFA, or "
            "give its traces to langrdp.read_sequences (--sequences)."
        )
    edges: list[Edge] = []
    for edge in diagram.edges:
        if re.search(r" (<|>=) ", edge.label):
            raise ModelError(
                f"In {diagram.name}, {edge} has a guard on an attribute. Learn it without guards."
            )
        edges.append(edge._replace(label="".join(edge.label.split()[:1])))  # counts may follow
    accepting = frozenset(state for state, own in endings.items() if max(types) in own)
    return replace(diagram, kind="dfa", accepting=accepting, edges=edges)
