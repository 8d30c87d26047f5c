"""A chooser, by its strategy or by the one that stands for it."""

from functools import cached_property
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.errors import LimitError
from langrdp.core.wording import counted, shortlist
from langrdp.export.chooser.arrows import Asked, guards, is_common, spell_cue
from langrdp.export.chooser.outline import outline_of_choices
from langrdp.export.chooser.picture import StrategyPicture, name_of
from langrdp.export.chooser.records import MOST_CHOICES, ChoiceExplanation, chances
from langrdp.export.factored import sentences
from langrdp.export.factored.diagram import FactoredPicture
from langrdp.export.factored.phrases import series
from langrdp.export.states.picture import MAX_STATES, USUAL_STATES
from langrdp.export.view import Picture, View
from langrdp.export.wording import percent, short
from langrdp.model.chooser.chooser import Chooser
from langrdp.model.chooser.reader import Reader
from langrdp.model.chooser.strategy import Strategy
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL

MOST_DESCRIBED, MOST_EXITS = 4, 3  # states in the summary, and ways out of each
FAITHFUL = 0.5  # a sketch that keeps less of the gain says less than the small memories do
PLAIN = {"observation": "what it sees", "reward": "the reward"}
STIMULUS = (
    " If a row's observation was shown before its choice, read the log with observed='before' "
    "(--observed before)."
)


class ChooserView(View):
    def __init__(self, rdp: RDP, chooser: Chooser) -> None:
        super().__init__(rdp, None)
        self._chooser, self._machine = chooser, chooser.machine
        self._outline = outline_of_choices(chooser)
        self._is_like_its_sketch = not chooser.sketch or chooser.sketch.share >= FAITHFUL

    def finding(self) -> str:
        machine = self._machine
        if isinstance(machine, Strategy):
            return _finding(machine)
        if not (outline := self._outline):
            return (
                "The chooser remembers by degrees: each step shifts the chances of later choices."
            )
        causes = "; ".join(sentences.dependencies(outline).values())
        kept = f"{sentences.finding(outline)} " * bool(outline.memories)
        return f"{kept}The choice depends on {causes}."

    def details(self) -> list[str]:
        if self._outline and not self._is_like_its_sketch:
            return [self.size()]
        strategy, is_sketch = self._chooser.strategy, bool(self._chooser.sketch)
        lines, visits = self._sketch_note(), strategy.visits()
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
        if rest_of_states := strategy.n_states - 1 - len(described):
            lines.append(f"And {counted(rest_of_states, 'rarer state')}, which `explain` shows.")
        return lines

    def picture(self, max_states: int | None) -> Picture:
        most = min(max_states or USUAL_STATES, MAX_STATES)
        if self._outline and not self._is_like_its_sketch:
            return FactoredPicture(self._outline, most)
        return StrategyPicture(self._chooser, most, [*self._sketch_note(), *self.forgone()])

    def record(self, state: int) -> ChoiceExplanation:
        machine, choices = self._machine, self._chooser.choices(state)
        visits = int(self._visits[state]) if len(self._visits) else None
        if isinstance(machine, Strategy):
            return ChoiceExplanation(state, visits, choices, tuple(guards(machine, state)), "")
        return ChoiceExplanation(state, visits, choices, (), _last_step(machine, state))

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
        memory = None if self._chooser.sketch else str(self._chooser)
        return {"busiest_states": busiest, "memory": memory}

    @cached_property
    def _visits(self) -> Ints:
        try:
            return self._machine.visits()
        except LimitError:
            return np.empty(0, np.int64)

    def _sketch_note(self) -> list[str]:
        if not (sketch := self._chooser.sketch):
            return []
        return [
            f"An automaton with {counted(sketch.strategy.n_states - 1, 'state')} stands for the "
            f"model here. It keeps {percent(sketch.share)} of what that gains over having no "
            "memory."
        ]


def _finding(strategy: Strategy) -> str:
    recoding, size = strategy.recoding, counted(strategy.n_states - 1, "state")
    if strategy.n_states == 2:
        logged = recoding.logged
        starts_blind = logged.observation_code(None) is not None and len(logged.observations) > 2
        nothing = "The chooser remembers nothing: its chances are the same whatever came before."
        return nothing + STIMULUS * starts_blind
    columns = [*recoding.observed, *recoding.rewarded]
    own = np.delete(strategy.heeded, columns).any()
    names = ["its own choice"] * bool(own) + [
        PLAIN.get(name := recoding.names[column]) or short(name)
        for column in columns
        if strategy.heeded[column]
    ]
    moved = f"Past its start the chooser has {size}, and moves by {series(names) or 'time alone'}."
    if not strategy.remembers:
        return f"{moved} It remembers only the last observation."
    if strategy.goes_by(list(range(len(recoding.names)))):
        return f"{moved} It remembers only the last step."
    return f"{moved} It remembers more than the last step."


def _last_step(reader: Reader, state: int) -> str:
    if state == INITIAL:
        return ""
    recoding, cue = reader.recoding, reader.split(state)[1]
    codes = recoding.alphabet.schema.actions.codes[cue].tolist()
    asked: Asked = {column: (code,) for column, code in enumerate(codes) if reader.heeded[column]}
    is_first = bool(recoding.events[cue] >= recoding.logged.first_event)
    return spell_cue(recoding, asked, is_first=is_first)
