"""A model as one of AALpy's automata, or as the DOT that AALpy reads."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from langrdp.core.errors import ArgumentError, did_you_mean, import_extra
from langrdp.core.files import PathLike, write_text
from langrdp.core.labels import Label, quoted, text
from langrdp.core.numbering import Numbering
from langrdp.machines.dialects import KINDS, OUTPUTS_ON_EDGES, REWARD_MARK, START_INPUT, STOCHASTIC
from langrdp.machines.machine import Machine, Outcome
from langrdp.model.rdp import RDP, check_model

_CLASSES = {
    "mealy": ("MealyMachine", "MealyState"),
    "moore": ("MooreMachine", "MooreState"),
    "dfa": ("Dfa", "DfaState"),
    "mdp": ("Mdp", "MdpState"),
    "smm": ("StochasticMealyMachine", "StochasticMealyState"),
}
# AALpy reads DOT a line at a time, and knows no escapes. Graphviz reads entities and tags.
_UNREADABLE = r'["\\\x00-\x1f]|^[\s{]|[\s}]$|__start0|&#?\w+;|</?[a-zA-Z][^<>]*>'
_IN_INPUTS = {"mealy": "/", "smm": "/", "mdp": ":|^$", "moore": "^$", "dfa": "^$"}
_IN_OUTPUTS = {"mealy": " / ", "smm": ":| / ", "mdp": "->|^$", "moore": "->", "dfa": "->"}


class _Arrow(NamedTuple):
    source: int
    input: Label
    output: Label
    probability: float
    target: int


@dataclass(frozen=True)
class _Automaton:
    kind: str
    outputs: list[Label]  # of each state, where states have them; state 0 is initial
    arrows: list[_Arrow]


def to_aalpy(rdp: RDP, *, kind: str | None = None) -> Any:
    """Convert a model to one of AALpy's automata.

    Args:
        rdp: The model.
        kind: "mealy", "moore", "dfa", "mdp" or "smm". By default, the simplest that fits.

    Returns:
        An instance of AALpy's class for that kind.
    """
    automaton, automata = _automaton(rdp, kind), import_extra("aalpy.automata", "aalpy")
    kind = automaton.kind
    make, make_state = (getattr(automata, name) for name in _CLASSES[kind])
    states = [
        make_state(f"s{state}") if kind in OUTPUTS_ON_EDGES else make_state(f"s{state}", output)
        for state, output in enumerate(automaton.outputs)
    ]
    for source, word, output, probability, target in automaton.arrows:
        transitions = states[source].transitions
        if kind == "smm":
            transitions[word].append((states[target], output, probability))
        elif kind == "mdp":
            transitions[word].append((states[target], probability))
        else:
            transitions[word] = states[target]
        if kind == "mealy":
            states[source].output_fun[word] = output
    return make(states[0], states)


def write_automaton(rdp: RDP, path: PathLike, *, kind: str | None = None) -> str:
    """Write a whole model as DOT that AALpy and `load` read.

    Args:
        rdp: The model.
        path: The file to write.
        kind: "mealy", "moore", "dfa", "mdp" or "smm". By default, the simplest that fits.

    Returns:
        The kind that was written.
    """
    automaton = _automaton(rdp, kind)
    kind, lines = automaton.kind, []
    for state, output in enumerate(automaton.outputs):
        word = "" if kind in OUTPUTS_ON_EDGES else _spelled(output, _IN_OUTPUTS[kind])
        style = {
            "moore": f'label="s{state}|{word}", shape=record, style=rounded',
            "mdp": f'label="{word}"',
            "dfa": f'label="s{state}", shape={"doublecircle" if output else "circle"}',
        }.get(kind, f'label="s{state}"')
        lines.append(f"s{state} [{style}];")
    for source, given, output, probability, target in automaton.arrows:
        label = _spelled(given, _IN_INPUTS[kind])
        label += f"/{_spelled(output, _IN_OUTPUTS[kind])}" if kind in OUTPUTS_ON_EDGES else ""
        label += f":{probability!r}" if kind in STOCHASTIC else ""
        lines.append(f's{source} -> s{target} [label="{label}"];')
    start = ['__start0 [label="", shape=none];', '__start0 -> s0 [label=""];']
    write_text(path, "\n".join(["digraph machine {", f"kind={kind};", *lines, *start, "}", ""]))
    return kind


def _spelled(label: Label, forbidden: str) -> str:
    if found := re.search(f"{_UNREADABLE}|{forbidden}", word := text(label)):
        cause = f"it has {found[0]!r}" if word else "it is blank"
        raise ArgumentError(
            f"AALpy could not read the label {quoted(word)} back from DOT, since {cause}. "
            "Rename it, or use `langrdp.to_aalpy`, which needs no file."
        )
    if word.isdigit() and not re.fullmatch("0|[1-9][0-9]*", word):
        raise ArgumentError(
            f"AALpy would read the label {quoted(word)} back from DOT as a plain number. "
            "Rename it, or use `langrdp.to_aalpy`, which needs no file."
        )
    return word


def _automaton(rdp: RDP, kind: str | None) -> _Automaton:
    check_model("rdp", rdp)
    machine = Machine.of(rdp)
    kind, offers = _kind(machine, kind), [*machine.states, {START_INPUT: machine.start}]
    on_edges, first = kind in OUTPUTS_ON_EDGES, machine.start[0]

    def node(outcome: Outcome) -> tuple[int | None, Label]:
        return outcome.target, None if on_edges else _output(outcome)

    needs_start = len(machine.start) > 1 or (on_edges and text(first.observation))
    numbers = Numbering((len(machine.states), START_INPUT) if needs_start else node(first))
    arrows = []
    for source, (state, _) in enumerate(numbers.found):
        for action, outcomes in offers[state].items() if state is not None else ():
            for outcome in outcomes:
                labels = _word(action), _output(outcome)
                arrows.append(_Arrow(source, *labels, outcome.probability, numbers[node(outcome)]))
    return _Automaton(kind, [output for _, output in numbers.found], arrows)


def _kind(machine: Machine, asked: str | None) -> str:
    choices = [machine.start, *(own for state in machine.states for own in state.values())]
    is_certain = all(len(outcomes) == 1 for outcomes in choices)
    n_actions = len(machine.actions)
    is_dfa = (
        is_certain
        and all(
            isinstance(_output(outcome), bool) and outcome.target is not None
            for (outcome,) in choices
        )
        and all(len(state) == n_actions for state in machine.states)
    )
    fits = {"dfa": is_dfa, "mealy": is_certain, "moore": is_certain, "smm": True, "mdp": True}
    if asked is None:
        is_blind = not any(text(first.observation) for first in machine.start)
        return next(kind for kind in fits if fits[kind] and (kind in OUTPUTS_ON_EDGES) == is_blind)
    if asked not in KINDS:
        hint = did_you_mean(str(asked), KINDS)
        raise ArgumentError(f"kind={asked!r} must be one of {', '.join(KINDS)}.{hint}")
    if not fits[asked]:
        cause = "is not complete, with outputs True and False" if is_certain else "is stochastic"
        others = ", ".join(kind for kind in KINDS if fits[kind])
        raise ArgumentError(
            f"kind={asked!r} cannot hold this model, which {cause}. Use one of {others}."
        )
    return asked


def _output(outcome: Outcome) -> Label:
    if outcome.reward:
        return f"{text(outcome.observation)}{REWARD_MARK}{text(outcome.reward)}".lstrip()
    return _word(outcome.observation)


def _word(label: Label) -> Label:
    return label if isinstance(label, int) else text(label)
