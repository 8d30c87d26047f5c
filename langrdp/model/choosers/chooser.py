"""What a model of the chooser holds beside its memory and the action's conditional."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.core.labels import Label
from langrdp.episodes.alphabet import Step
from langrdp.model.choosers.automaton import StepAutomaton
from langrdp.model.compiled import dfa_with_sink
from langrdp.model.model import Model
from langrdp.model.policies.controller import Choices, ModelController
from langrdp.model.tables.actions import ActionTable
from langrdp.solving.mdp import INITIAL

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

    from langrdp.model.rdp import RDP

MAX_DFA_TRANSITIONS = 500_000  # each is worked out by itself: some seconds


FAITHFUL = 0.5  # a sketch that keeps less of the gain says less than small memories do


class Chooser(NamedTuple):
    world: RDP  # what followed each observation and action, to draw episodes from
    sketch: RDP | None = None  # a simpler model that stands for it in a picture
    share: float = 1.0  # that the sketch keeps, of what the model gains over having no memory


@dataclass(frozen=True, eq=False)
class Strategy:
    """A Moore machine: each state has its chances of the actions, and a cue leads to the next."""

    automaton: StepAutomaton
    traffic: Ints  # by state and cue
    table: ActionTable

    @classmethod
    def of(cls, model: Model) -> Strategy | None:
        """None if the model is no such machine, or one that is too large to show."""
        automaton, *others = model.memory.parts or [None]
        if others or not isinstance(automaton, StepAutomaton) or automaton.traffic is None:
            return None
        table = model.action
        return cls(automaton, automaton.traffic, table) if isinstance(table, ActionTable) else None

    def choices(self, state: int) -> dict[Label, float]:
        actions = self.automaton.form.alphabet.actions
        return dict(zip(actions, self.table.in_state(state).tolist(), strict=True))


class Imitation(ModelController):
    """A chooser as a policy."""

    def __init__(self, rdp: RDP) -> None:
        super().__init__(rdp)
        self._choices, self.reads_rewards = cache(rdp.choices), True

    def choices(self, memory: Any, t: int) -> Choices:
        return [pair for pair in self._choices(memory).items() if pair[1] > 0]


def chooser_dfa(rdp: RDP) -> DFA:
    """It accepts the episodes whose every choice has a chance, whatever their feedback."""
    own, states = rdp.alphabet, range(1, rdp.n_states)
    if (size := rdp.n_states * len(own.symbols)) > MAX_DFA_TRANSITIONS:
        raise LimitError(
            f"This chooser's DFA would have {size:,} transitions, and the limit is "
            f"{MAX_DFA_TRANSITIONS:,}. Learn it with a smaller max_states."
        )
    arrows = [(INITIAL, own.start_symbol(seen), rdp.start(seen)) for seen in own.observations]
    for state in states:
        possible = (action for action, chance in rdp.choices(state).items() if chance)
        for step in product(possible, own.observations, own.rewards):
            arrows.append((state, own.step_symbol(Step(*step)), rdp.step(state, *step)))
    return dfa_with_sink(own, rdp.n_states, arrows, states)
