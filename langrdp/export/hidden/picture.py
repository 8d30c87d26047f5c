"""A picture of the few hidden states behind a grid of beliefs."""

from collections import defaultdict
from itertools import permutations

import numpy as np
from pygraphviz import AGraph

from langrdp.core.arrays import Ints
from langrdp.core.wording import counted
from langrdp.export.graphs import BLUE, INK, PALE
from langrdp.export.hidden.states import either, hidden_states, overview
from langrdp.export.picture import Picture, by_traffic
from langrdp.export.wording import has_actions, number, percent, spell, step_form
from langrdp.model.rdp import RDP
from langrdp.model.tables.sketch import Sketch
from langrdp.planning.policy import Policy

MOST_EXITS, RARE = 3, 0.1  # arrows from a state; and a share of its exits that is not worth one
DOMINANT = 0.9  # an observation that goes with this share of an arrow's steps is named


class HiddenPicture(Picture):
    def __init__(self, rdp: RDP, sketch: Sketch, policy: Policy | None) -> None:
        super().__init__(rdp.form)
        self._rdp, self._sketch, self._policy = rdp, sketch, policy
        self._hidden = hidden_states(rdp.alphabet, sketch)
        self._steps = sketch.counts[: rdp.alphabet.first_event]
        self._flows = self._steps.sum(axis=0) * (1 - np.eye(len(self._hidden), dtype=int))
        self._arrows = [
            (source, target)
            for source, target in permutations(range(len(self._hidden)), 2)
            if (
                self._flows[source, target] > RARE * self._flows[source].sum()
                and (self._flows[source] > self._flows[source, target]).sum() < MOST_EXITS
            )
            or 0 < self._flows[source, target] == self._flows[:, target].max()
        ]

    def fill(self, graph: AGraph) -> None:
        for state in self._hidden:
            begins = f", and {percent(state.start)} of starts" * (state.start >= 0.005)
            lines = [(line, INK) for line in state.lines(self._rdp.alphabet)]
            lines.insert(0, (state.title + begins, BLUE))
            graph.add_node(
                state.name, id=f"hidden-{state.name}", label=self.label(lines), color=PALE
            )
        for source, target in self._arrows:
            graph.add_edge(
                (self._hidden[source].name, self._hidden[target].name),
                label=self.arrow_label([(line, INK) for line in self._guard(source, target)]),
                **by_traffic(self._flows[source, target] / self._flows.max()),
            )

    def key(self) -> list[str]:
        return [
            f"A box is a hidden state, and gives {step_form(self._rdp.alphabet)} in it. "
            "An arrow gives the chance that a step changes the state."
        ]

    def notes(self) -> list[str]:
        lines = overview(self._rdp, self._sketch)
        if left_out := np.count_nonzero(self._flows) - len(self._arrows):
            lines.append(f"Left out: {counted(int(left_out), 'rarer arrow')}.")
        if self._policy:
            lines.append(
                f"The policy acts on the belief. It earns about {number(self._policy.value)}."
            )
        return lines

    def _guard(self, source: int, target: int) -> list[str]:
        """A line for the actions that have one chance of this change, the busiest first."""
        alphabet, counts = self._rdp.alphabet, self._steps[:, source, target]
        taken = np.bincount(alphabet.step_action, counts)
        tries = np.bincount(alphabet.step_action, self._steps[:, source].sum(axis=1))
        actions = defaultdict(list)
        for action in np.argsort(-taken, kind="stable")[: np.count_nonzero(taken)]:
            seen = self._observation(counts * (alphabet.step_action == action), action)
            chance = taken[action] / tries[action]
            words = percent(chance) if chance >= 0.02 else f"{chance:.1%}"
            actions[f"{seen}: {words}"].append(alphabet.actions[action])
        if not has_actions(alphabet):
            return [rest.removeprefix(" → ").removeprefix(": ") for rest in actions]
        return [either(labels) + rest for rest, labels in actions.items()]

    def _observation(self, counts: Ints, action: int) -> str:
        """That which goes with a change of state, if one does and the action has others."""
        alphabet = self._rdp.alphabet
        seen = np.bincount(alphabet.step_observation, counts)
        varies = np.ptp(alphabet.step_observation[alphabet.step_action == action]) > 0
        named = varies and seen.max() >= DOMINANT * seen.sum()
        return f" → {spell(alphabet.observations[seen.argmax()])}" if named else ""
