"""A model that has sums, by their weights. Its many states are only the grids of its traces."""

from typing import Any, Self

from langrdp.export.chooser.records import ChoiceExplanation
from langrdp.export.picture import Picture
from langrdp.export.states.view import StatesView
from langrdp.export.sums.picture import WeightsPicture
from langrdp.export.sums.weights import sentence, weights_of
from langrdp.export.view import Record, View
from langrdp.model.rdp import RDP
from langrdp.model.sums.additive import Additive
from langrdp.planning.policy import Policy


class SumsView(View):
    def __init__(self, rdp: RDP, policy: Policy | None, sums: list[Additive]) -> None:
        super().__init__(rdp, policy)
        self._sums, self._weights = sums, [row for own in sums for row in weights_of(own)]

    @classmethod
    def of(cls, rdp: RDP, policy: Policy | None) -> Self | None:
        sums = [each for each in rdp.outcomes or (rdp.action,) if isinstance(each, Additive)]
        return cls(rdp, policy, sums) if sums else None

    def finding(self) -> str:
        return " ".join(map(sentence, self._sums))

    def details(self) -> list[str]:
        lines, width = [], max((len(row.term) for row in self._weights), default=0)
        for own in filter(lambda own: own.effects, self._sums):
            name = own.memory.form.names[own.column]
            lines.append(
                f"Weights on the {name}, in log-odds (a number's for one standard deviation):"
            )
            lines += [
                f"  {row.term:<{width}}  {row.weight:+.2f} ± {row.error:.2f} toward {row.toward}"
                + f"; {row.fading}" * bool(row.fading)
                for row in weights_of(own)
            ]
        return lines

    def picture(self, max_states: int | None) -> Picture:
        return WeightsPicture(self.rdp.form, self._weights, self.finding())

    def record(self, state: int) -> Record:
        if self.rdp.is_chooser:
            return ChoiceExplanation(state, None, self.rdp.choices(state), (), "")
        return StatesView(self.rdp, self.policy).record(state)

    def states(self) -> list[int]:
        return []

    def preface(self) -> list[str]:
        return [self.finding(), *self.details(), f"Its memory is {self.rdp.memory}"]

    def facts(self) -> dict[str, Any]:
        return {"memory": str(self.rdp.memory), "weights": [row._asdict() for row in self._weights]}
