"""What the labels of a DOT file mean. docs/reference/machines.md has the dialects."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import fsum, isfinite
from pathlib import Path

from langrdp.core.errors import ModelError, warn
from langrdp.core.files import PathLike
from langrdp.core.labels import Label, quoted, text
from langrdp.machines.conventions import from_writer, with_single_inputs
from langrdp.machines.dot import Diagram, Edge, read_diagram
from langrdp.machines.machine import Machine, Outcome

SUFFIXES = (".dot", ".gv")
KINDS = ("mealy", "moore", "dfa", "mdp", "smm")
STOCHASTIC, OUTPUTS_ON_EDGES = ("mdp", "smm"), ("mealy", "smm")
# Conventions for what AALpy's dialects cannot express.
START_INPUT = "__start"  # draws the first observation
REWARD_MARK = " __reward="  # follows an output

LEAST_HORIZON = 20
ROUNDING = 0.00505  # of each probability, as AALpy writes two decimals

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_CHANCE = re.compile(rf"(.*):\s*({_NUMBER})")
_PAID = re.compile(rf"(.*?) ?{REWARD_MARK.strip()}(-?{_NUMBER})")
_RECORD = re.compile(r"(\{)?.*?(?:\|| / )(?P<output>.*?)(?(1)\})", re.DOTALL)
_REJECTED = "\0"  # the state that a DFA's missing transitions lead to

_Arrows = dict[str, dict[Label, list[tuple[float, str, str]]]]  # probability, target and output


def is_dot(path: PathLike) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def read_machine(path: PathLike) -> Machine:
    diagram = read_diagram(path)
    if not any(edge.source == diagram.initial for edge in diagram.edges):
        raise ModelError(f"No transition of {path} leaves its initial state, {diagram.initial}.")
    diagram = diagram if diagram.kind else from_writer(diagram)
    kind = diagram.kind.lower() or _kind(diagram)
    if kind not in KINDS:
        raise ModelError(f"{path} has kind={diagram.kind}, and the kinds are {', '.join(KINDS)}.")
    if kind not in STOCHASTIC and not diagram.kind:
        diagram = with_single_inputs(diagram, has_outputs=kind == "mealy")
    arrows = _arrows(diagram, kind)
    _complete(diagram, kind, arrows)
    return _machine(diagram, kind, arrows)


def _kind(diagram: Diagram) -> str:
    labels = [edge.label for edge in diagram.edges]
    slashes = ["/" in label for label in labels]
    chances = [match[2] for label in labels if (match := _CHANCE.fullmatch(label))]
    fractions = [chance for chance in chances if float(chance) <= 1 and not chance.isdigit()]
    if fractions and len(chances) == len(labels) and max(map(float, chances)) <= 1:
        return "smm" if all(slashes) else "mdp"
    if len(fractions) > len(labels) / 2 or (
        len(chances) == len(labels) and max(map(float, chances)) <= 1
    ):
        raise _ambiguous(diagram, "its edges may or may not end in probabilities")
    has_outputs = all(map(_RECORD.fullmatch, diagram.labels.values()))
    if (diagram.accepting or has_outputs) and (all(slashes) or any(" / " in x for x in labels)):
        raise _ambiguous(diagram, "both its edges and its states seem to have outputs")
    if all(slashes):
        return "mealy"
    if has_outputs or diagram.accepting:
        return "moore" if has_outputs else "dfa"
    bare = diagram.edges[slashes.index(False)]
    raise _ambiguous(diagram, f"{bare} has no /output, and no state is accepting or has an output")


def _ambiguous(diagram: Diagram, cause: str) -> ModelError:
    return ModelError(
        f"Cannot tell what kind of machine {diagram.name} is: {cause}. Add a line such as "
        f"kind=mealy; inside its braces. The kinds are {', '.join(KINDS)}."
    )


def _arrows(diagram: Diagram, kind: str) -> _Arrows:
    arrows: _Arrows = {state: defaultdict(list) for state in diagram.labels}
    for edge, word, output, chance in _transitions(diagram, kind):
        outcomes, outcome = arrows[edge.source][_label(word)], (chance, edge.target, output)
        if kind in STOCHASTIC or not outcomes:
            outcomes.append(outcome)
        elif outcomes != [outcome]:
            raise ModelError(
                f"In {diagram.name}, {edge} is a second transition for the input {quoted(word)} in "
                "that state. Keep one, or give every edge a probability, as in input:0.5."
            )
    for state, offers in arrows.items():
        for word, outcomes in offers.items():
            total = fsum(chance for chance, _, _ in outcomes)
            if not total or abs(total - 1) > ROUNDING * max(len(outcomes), 2):
                raise ModelError(
                    f"In {diagram.name}, the probabilities of the input {quoted(word)} in state "
                    f"{state} sum to {total:g}. They must sum to 1."
                )
            outcomes[:] = [(p / total, target, output) for p, target, output in outcomes if p]
    return arrows


def _transitions(diagram: Diagram, kind: str) -> Iterator[tuple[Edge, str, str, float]]:
    """Each edge, with its input, its output and its probability."""
    slash = " / " if all(" / " in f"{edge.label} " for edge in diagram.edges) else "/"
    for edge in diagram.edges:
        word, chance = edge.label, 1.0
        if kind in STOCHASTIC:
            if not (match := _CHANCE.fullmatch(word)):
                raise ModelError(f"In {diagram.name}, {edge} must end in a :probability.")
            word, chance = match[1], float(match[2])
        if kind in OUTPUTS_ON_EDGES:
            word, found, output = f"{word} ".partition(slash)
            if not found:
                raise ModelError(f"In {diagram.name}, {edge} must have the form input/output.")
        else:
            output = _output(diagram, kind, edge.target)
        if not edge.label:
            raise ModelError(f"In {diagram.name}, {edge} has no input. Give it a label.")
        yield edge, word.strip(), output.strip(), chance


def _output(diagram: Diagram, kind: str, state: str) -> str:
    if kind == "dfa":
        return str(state in diagram.accepting)
    match = _RECORD.fullmatch(label := diagram.labels[state])
    return match["output"].strip() if match and kind == "moore" else label


def _complete(diagram: Diagram, kind: str, arrows: _Arrows) -> None:
    """A DFA rejects what it has no transition for. In another machine, that may be an oversight."""
    inputs = dict.fromkeys(word for offers in arrows.values() for word in offers)
    inputs.pop(START_INPUT, None)
    gaps = [
        (state, word)
        for state, offers in arrows.items()
        for word in inputs
        if word not in offers and START_INPUT not in offers
    ]
    if gaps and kind == "dfa":
        arrows[_REJECTED] = {}
        for state, word in gaps + [(_REJECTED, word) for word in inputs]:
            arrows[state][word] = [(1.0, _REJECTED, str(False))]
    elif gaps and not diagram.kind:
        warn(
            f"{diagram.name} lacks {len(gaps):,} of its transitions, such as {quoted(gaps[0][1])} "
            f"in state {gaps[0][0]}. A state does not offer such an input, and one that offers "
            f"none ends the episode. If that is meant, add the line kind={kind};"
        )


def _machine(diagram: Diagram, kind: str, arrows: _Arrows) -> Machine:
    first = "" if kind in OUTPUTS_ON_EDGES else _output(diagram, kind, diagram.initial)
    start = arrows[diagram.initial].get(START_INPUT) or [(1.0, diagram.initial, first)]
    if kind == "mdp":  # states that differ only in the output that leads to them are one
        firsts: dict[str, str] = {}
        twin = {state: firsts.setdefault(repr(offers), state) for state, offers in arrows.items()}
        for own in start, *(own for offers in arrows.values() for own in offers.values()):
            own[:] = [(chance, twin[target], output) for chance, target, output in own]
    depths = {state: 1 for _, state, _ in start if arrows[state]}
    order = list(depths)
    for state in order:
        for _, target, _ in (outcome for own in arrows[state].values() for outcome in own):
            if arrows[target] and target not in depths:
                depths[target] = depths[state] + 1
                order.append(target)
    if not order:
        raise ModelError(f"No transition of {diagram.name} follows its start.")
    numbers = {state: number for number, state in enumerate(order)}

    def outcome(chance: float, target: str, output: str) -> Outcome:
        paid = _PAID.fullmatch(output)
        word, reward = (
            (paid[1], float(paid[2])) if paid and isfinite(float(paid[2])) else (output, 0.0)
        )
        seen = {"dfa": word == str(True), "mdp": word or None}.get(kind, _label(word))
        return Outcome(chance, numbers.get(target), seen, reward)

    states = [
        {word: [outcome(*each) for each in own] for word, own in arrows[state].items()}
        for state in order
    ]
    # Time to reach any state, and as long again for what follows there.
    horizon = max(LEAST_HORIZON, 2 * depths[order[-1]])
    starts = [outcome(*each) for each in start]
    return Machine(diagram.name, starts, states, horizon, _names(diagram, kind, order))


def _names(diagram: Diagram, kind: str, states: list[str]) -> list[str]:
    """The states' labels, without any output, where those tell them apart; or else their ids."""
    labels = [re.split(r"\||\n| / ", diagram.labels.get(q, "rejected"))[0] for q in states]
    labels = [label.strip("{ ") for label in labels]
    if kind != "mdp" and all(labels) and len({*labels}) == len(labels):
        return labels
    return ["rejected" if state == _REJECTED else state for state in states]


def _label(word: str) -> Label:
    """Digits are a number, as they are to AALpy, and a blank is no label."""
    word = text(word)
    return int(word) if re.fullmatch(r"0|[1-9][0-9]{0,14}", word) else word or None
