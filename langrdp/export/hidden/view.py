"""A model of beliefs: its hidden states first, and its grid only when asked."""

from typing import Any, Self

from langrdp.core.wording import counted
from langrdp.export.hidden.picture import HiddenPicture
from langrdp.export.hidden.states import hidden_states, overview
from langrdp.export.picture import Picture
from langrdp.export.states.view import BUSIEST, StatesView
from langrdp.model.rdp import RDP
from langrdp.model.tables.beliefs import BeliefTable
from langrdp.model.tables.sketch import Sketch
from langrdp.planning.policy import Policy


class HiddenView(StatesView):
    def __init__(self, rdp: RDP, policy: Policy | None, sketch: Sketch) -> None:
        super().__init__(rdp, policy)
        self._sketch, self._hidden = sketch, hidden_states(rdp.alphabet, sketch)

    @classmethod
    def of(cls, rdp: RDP, policy: Policy | None) -> Self | None:
        """Not if the model's own states are no more numerous than the hidden ones."""
        table = rdp.outcomes[0]
        if isinstance(table, BeliefTable) and rdp.n_states - 1 > table.sketch.size:
            return cls(rdp, policy, table.sketch)
        return None

    def finding(self) -> str:
        return "It remembers by degrees: each step is evidence about a state that is not seen."

    def details(self) -> list[str]:
        lines = []
        for state in self._hidden[:BUSIEST]:
            lines += [
                f"Hidden state {state.title}",
                *(f"  {line}" for line in state.lines(self.rdp.alphabet)),
            ]
        if rest := self._hidden[BUSIEST:]:
            lines.append(f"And {counted(len(rest), 'rarer hidden state')}, which a picture shows.")
        return [*lines, *overview(self.rdp, self._sketch)]

    def picture(self, max_states: int | None) -> Picture:
        if max_states:
            return super().picture(max_states)
        return HiddenPicture(self.rdp, self._sketch, self.policy)

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"hidden_states": [state.to_dict() for state in self._hidden]}
