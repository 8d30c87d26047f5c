"""A model by its own states."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from langrdp.core.arrays import Ints
from langrdp.core.labels import Label
from langrdp.core.wording import counted
from langrdp.export.picture import Picture
from langrdp.export.states.contrasts import Contrast, clearest_contrast, turning_point
from langrdp.export.states.excerpts import Detail
from langrdp.export.states.picture import BARE, USUAL, StatesPicture
from langrdp.export.states.predictions import predictions
from langrdp.export.states.records import StateExplanation
from langrdp.export.states.traffic import Routes, busiest_first, policy_actions, visits
from langrdp.export.view import View
from langrdp.export.wording import has_actions, percent, spell, spell_history, spell_step

BUSIEST = 3  # states that the summary describes


class StatesView(View):
    def finding(self) -> str:
        rdp = self.rdp
        if not rdp.memory.remembers:
            if rdp.memory.layers is not None:
                return "It remembers only the time and the last observation."
            return f"It remembers nothing{' but the last observation' * (rdp.n_states > 2)}."
        if not (contrast := self._contrast):
            return "It remembers more than the last observation."
        match turning_point(rdp, self._routes, contrast):
            case None, one, other:
                return f"It remembers whether the episode began at {one} or at {other}."
            case int(back), one, other:
                return (
                    f"It remembers earlier steps, such as whether {counted(back, 'step')} before "
                    f"the last came {one} or {other}."
                )
        return "It remembers how it came to where it is, since that changes what follows."

    def details(self) -> list[str]:
        return [*self._example(), self.size(), *([] if self.rdp.is_exact else self._busiest())]

    def picture(self, max_states: int | None) -> Picture:
        picture = partial(StatesPicture, self.rdp, self.policy, notes=self.forgone())
        if max_states:
            return picture(Detail(max_states, max_states + USUAL.spare_arrows, 1.0))
        return usual if (usual := picture(USUAL)).is_legible else picture(BARE)

    def record(self, state: int) -> StateExplanation:
        rdp = self.rdp
        return StateExplanation(
            state,
            None if rdp.memory.layers is None else int(rdp.memory.layers[state]),
            None if rdp.is_exact else int(self._visits[state]),
            self._routes.history(state),
            predictions(rdp, state),
            rdp.end_probability(state),
            self._actions(state),
            rdp.memory.separator(state),
            name=rdp.memory.name(state),
            acts=has_actions(rdp.alphabet),
        )

    def states(self) -> list[int]:
        return busiest_first(self.rdp)

    def facts(self) -> dict[str, Any]:
        return {"busiest_states": [record.to_dict() for record in self._busiest_records()]}

    def _actions(self, state: int) -> tuple[tuple[Label, float], ...]:
        return tuple(policy_actions(self.policy, state)) if self.policy else ()

    @cached_property
    def _visits(self) -> Ints:
        return visits(self.rdp)

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self.rdp)

    @cached_property
    def _contrast(self) -> Contrast | None:
        loss = self.rdp.evidence and self.rdp.evidence.log_loss
        if loss and not loss.history_matters:
            return None
        return clearest_contrast(self.rdp, self._routes)

    def _example(self) -> list[str]:
        if not (contrast := self._contrast):
            return []
        mdp, routes = self.rdp.mdp, self._routes
        state = int(mdp.source[contrast.transition])
        seen = mdp.step(routes.last_transition(state)).observation
        sides = {
            state: mdp.probability[contrast.transition],
            contrast.other: contrast.other_probability,
        }
        acts = has_actions(self.rdp.alphabet)
        step = spell_step(mdp.step(contrast.transition), acts)
        given = f"with {spell(seen)} just seen, " * (seen is not None)
        return [
            f"For example, {given}the chance of {step} is",
            *(
                f"  {percent(chance)} in state {q}, as after: "
                + spell_history(routes.history(q), acts)
                for q, chance in sides.items()
            ),
        ]

    def _busiest_records(self) -> list[StateExplanation]:
        mdp = self.rdp.mdp
        steps = np.bincount(mdp.source, mdp.count * (mdp.action >= 0))
        states = np.argsort(-steps, kind="stable")[:BUSIEST]
        return list(map(self.record, states[steps[states] > 0].tolist()))

    def _busiest(self) -> list[str]:
        lines = ["Its busiest states, each with a typical history:"]
        for record in self._busiest_records():
            steps = sum(prediction.tries or 0 for prediction in record.predictions)
            does = f"; policy: {spell(record.actions[0][0])}" if record.actions else ""
            lines.append(
                f"  state {record.state} ({percent(steps / self.rdp.n_steps)} of steps): "
                f"{spell_history(record.history or [None], record.acts)}{does}"
            )
        return lines
