"""A chooser, by its strategy or by the one that stands for it."""

from functools import cached_property
from itertools import compress
from typing import Any, Self, cast

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.wording import counted, shortlist
from langrdp.export.chooser.arrows import guards, is_common, shared_by
from langrdp.export.chooser.picture import StrategyPicture, name_of
from langrdp.export.chooser.records import MOST_CHOICES, ChoiceExplanation, chances
from langrdp.export.factored import sentences
from langrdp.export.factored.phrases import series
from langrdp.export.factored.picture import FactoredPicture
from langrdp.export.picture import MAX_STATES, USUAL_STATES, Picture
from langrdp.export.view import View
from langrdp.export.wording import percent, spell
from langrdp.model.choosers.automaton import StepAutomaton
from langrdp.model.choosers.chooser import FAITHFUL, Chooser, Strategy
from langrdp.model.rdp import RDP
from langrdp.model.tables.actions import ActionTable
from langrdp.model.trees.outline import Outline
from langrdp.planning.policy import Policy
from langrdp.solving.mdp import INITIAL

MOST_DESCRIBED, MOST_EXITS = 4, 3  # states in the summary, and ways out of each
PLAIN = {"observation": "what it sees", "reward": "the reward"}
STIMULUS = (
    " If a row's observation was shown before its choice, read the log with observed='before' "
    "(--observed before)."
)


class ChooserView(View):
    """It shows a strategy, unless small memories say more."""

    def __init__(self, rdp: RDP, chooser: Chooser) -> None:
        super().__init__(rdp, None)
        self._chooser, shown = chooser, chooser.sketch or rdp
        self._outline = Outline.of(rdp) or Outline.of(shown)
        self._strategy = None if self._outline and chooser.share < FAITHFUL else Strategy.of(shown)

    @classmethod
    def of(cls, rdp: RDP, policy: Policy | None) -> Self | None:
        return cls(rdp, rdp.chooser) if rdp.chooser else None

    def finding(self) -> str:
        if self.rdp.memory.hidden_states:
            return (
                "The model remembers by degrees: each step shifts the chances of later choices. "
                "The chooser itself may follow sharp rules, which max_states (--max-states) seeks."
            )
        if not (outline := self._outline):
            return _finding(cast(StepAutomaton, self.rdp.memory.parts[0]))
        causes = "; ".join(sentences.dependencies(outline).values())
        kept = f"{sentences.finding(outline)} " * bool(outline.memories)
        return f"{kept}The choice depends on {causes}."

    def details(self) -> list[str]:
        if not self._strategy:
            return [self.size()]
        strategy, is_sketch = self._strategy, bool(self._chooser.sketch)
        lines, visits = self._sketch_note(), strategy.table.visits
        described = sorted(np.argsort(-visits[1:], kind="stable")[:MOST_DESCRIBED] + 1)
        for state in described:
            odds = shortlist(chances(strategy.choices(state)), MOST_CHOICES)
            share = percent(visits[state] / visits.sum())
            lines.append(f"State {name_of(state, is_sketch)} ({share} of choices) chooses {odds}")
            exits = [guard for guard in guards(strategy, state) if guard.next_state != state]
            common = [guard for guard in exits[:MOST_EXITS] if is_common(strategy, state, guard)]
            lines += [
                f"  {when or 'always'} → state {name_of(target, is_sketch)}"
                for when, target, _ in (common or exits[:1])
            ]
            if rest := exits[len(common) or 1 :]:
                lines.append(f"  and {counted(len(rest), 'rarer way')} out")
        if rest_of_states := len(visits) - 1 - len(described):
            lines.append(f"And {counted(rest_of_states, 'rarer state')}, which `explain` shows.")
        return lines

    def picture(self, max_states: int | None) -> Picture:
        most = min(max_states or USUAL_STATES, MAX_STATES)
        if not self._strategy:
            return FactoredPicture(self.rdp.form, cast(Outline, self._outline), most)
        notes = [*self._sketch_note(), *self.forgone()]
        return StrategyPicture(self._strategy, bool(self._chooser.sketch), most, notes)

    def record(self, state: int) -> ChoiceExplanation:
        visits = int(self._visits[state]) if len(self._visits) else None
        own = None if self._chooser.sketch else self._strategy
        moves = tuple(guards(own, state)) if own else ()
        return ChoiceExplanation(state, visits, self.rdp.choices(state), moves, self._held(state))

    def states(self) -> list[int]:
        """Of a model that is no automaton, only those that the log was in."""
        order = np.argsort(-self._visits, kind="stable").tolist()
        return list(order[: np.count_nonzero(self._visits)] if self._chooser.sketch else order)

    def notable_states(self) -> list[int]:
        return [] if self._chooser.sketch else self.states()

    def preface(self) -> list[str]:
        return [self.finding(), *(self.details() if self._chooser.sketch else [])]

    def facts(self) -> dict[str, Any]:
        busiest = [self.record(state).to_dict() for state in self.states()[:MOST_DESCRIBED]]
        memory = None if self._chooser.sketch else str(self.rdp.memory)
        return {"busiest_states": busiest, "memory": memory}

    @cached_property
    def _visits(self) -> Ints:
        if traffic := self.rdp.traffic:
            weights = traffic.count * (traffic.source != INITIAL)
            return np.bincount(traffic.source, weights, self.rdp.n_states).astype(np.int64)
        table = self.rdp.action
        return table.visits if isinstance(table, ActionTable) else np.empty(0, np.int64)

    def _held(self, state: int) -> str:
        memory = self.rdp.memory
        if outline := Outline.of(self.rdp):
            held = sentences.holdings(outline, memory, state)
            return ", ".join(f"{name}: {spell(label)}" for name, label in held)
        if not self._chooser.sketch:
            return ""
        automaton = cast(StepAutomaton, memory.parts[0])
        ways_in = np.flatnonzero((automaton.moves == state).any(axis=0))
        return shared_by(automaton.cues, ways_in, range(len(automaton.cues.places)))

    def _sketch_note(self) -> list[str]:
        if not (sketch := self._chooser.sketch):
            return []
        return [
            f"An automaton with {counted(sketch.n_states - 1, 'state')} stands for the model here. "
            f"It has {percent(self._chooser.share)} of the model's gain over having no memory."
        ]


def _finding(automaton: StepAutomaton) -> str:
    form, places = automaton.form, automaton.cues.places
    if automaton.n_states == 2:
        logged = form.alphabet
        starts_blind = logged.observation_code(None) is not None and len(logged.observations) > 2
        nothing = "The chooser remembers nothing: its chances are the same whatever came before."
        return nothing + STIMULUS * starts_blind
    heeded = sorted(compress(places, automaton.heeded))
    names = [
        "its own choice" if place in form.actions else PLAIN.get(name) or spell(name)
        for place in heeded
        for name in [form.names[place]]
    ]
    size = counted(automaton.n_states - 1, "state")
    moved = (
        f"The chooser has {size} and a start. They change with {series(names or ['time alone'])}."
    )
    if not automaton.remembers:
        return f"{moved} It remembers only the last observation."
    if automaton.goes_by(list(range(len(places)))):
        return f"{moved} It remembers only the last step."
    return f"{moved} It remembers more than the last step."
