"""A factored model: its small memories say more than their product's many states."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from langrdp.core.errors import LimitError
from langrdp.export.factored import sentences
from langrdp.export.factored.picture import FactoredPicture
from langrdp.export.picture import MAX_STATES, USUAL_STATES, Picture
from langrdp.export.states.records import StateExplanation
from langrdp.export.states.view import StatesView
from langrdp.model.rdp import RDP
from langrdp.model.trees.outline import Outline
from langrdp.planning.policy import Policy


class FactoredView(StatesView):
    def __init__(self, rdp: RDP, policy: Policy | None, outline: Outline) -> None:
        super().__init__(rdp, policy)
        self._outline = outline

    @classmethod
    def of(cls, rdp: RDP, policy: Policy | None) -> Self | None:
        outline = sentences.outline_of(rdp)
        return cls(rdp, policy, outline) if outline else None

    def finding(self) -> str:
        return sentences.finding(self._outline)

    def details(self) -> list[str]:
        return [*sentences.lines(self._outline)[1:], self.size()]

    def picture(self, max_states: int | None) -> Picture:
        return FactoredPicture(
            self.rdp.form, self._outline, min(max_states or USUAL_STATES, MAX_STATES)
        )

    def record(self, state: int) -> StateExplanation:
        held = sentences.holdings(self._outline, self.rdp.memory, state)
        if self._is_listed:
            return replace(super().record(state), memory=held)
        return StateExplanation(state, None, None, (), (), 0.0, self._actions(state), None, held)

    def states(self) -> list[int]:
        return super().states() if self._is_listed else []

    def notable_states(self) -> list[int]:
        return []

    def preface(self) -> list[str]:
        return [*sentences.lines(self._outline), f"Its memory is {self.rdp.memory}"]

    def facts(self) -> dict[str, Any]:
        dependencies = sentences.dependencies(self._outline)
        return {"memory": str(self.rdp.memory), "dependencies": dependencies}

    @cached_property
    def _is_listed(self) -> bool:
        try:
            return bool(self.rdp.mdp.n_states)
        except LimitError:
            return False
