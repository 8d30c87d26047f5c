"""A model's own states as a diagram."""

from collections import defaultdict
from itertools import groupby
from textwrap import wrap

import numpy as np
from pygraphviz import AGraph

from langrdp.core.arrays import Floats
from langrdp.core.errors import LimitError
from langrdp.core.wording import counted
from langrdp.export.graphs import BLUE, GREY, INK, PALE, SKY, TINT, Line
from langrdp.export.picture import MAX_STATES, MOST_LINES, USUAL_STATES, Picture, by_traffic
from langrdp.export.states.excerpts import Detail, Edge, Excerpt
from langrdp.export.states.guards import guard, spell_actions
from langrdp.export.states.names import meanings
from langrdp.export.states.traffic import Routes, ending_shares, policy_actions, visits
from langrdp.export.wording import has_actions, number, percent, spell, step_form
from langrdp.model.rdp import RDP
from langrdp.planning.policy import Policy
from langrdp.solving.mdp import INITIAL

USUAL = Detail(USUAL_STATES, 12, 0.9)
BARE = USUAL._replace(spare_arrows=0)  # for a model whose usual picture cannot be read on a page
DETAILS = Detail(USUAL_STATES // 2, 3, 0.7), USUAL, Detail(2 * USUAL_STATES, 50, 1.0)
LOG_WEIGHT = 0.2  # of the log's traffic beside the policy's
RARE_ENDING = 0.005  # which a state does not show
SIDE_PATH = 0.15  # of the widest edge's traffic; below it, the policy's blue is lighter
LINE_WIDTH = 28  # characters
MOST_TOLD = 2  # undrawn arrows that a box names
MOST_RUNS = 6  # of like steps, that the arrow of a corridor spells out


class StatesPicture(Picture):
    def __init__(self, rdp: RDP, policy: Policy | None, detail: Detail, notes: list[str]) -> None:
        if min(detail.states, rdp.n_states) > MAX_STATES:
            raise LimitError(
                f"A picture holds at most {MAX_STATES} states, and this model has "
                f"{rdp.n_states:,}. Give a smaller max_states (--max-states)."
            )
        super().__init__(rdp.form)
        self._rdp, self._policy, self._detail, self._notes = rdp, policy, detail, notes
        self._logged, self._endings = _usual_traffic(rdp), ending_shares(rdp)
        mdp, planned = (policy and policy.traffic) or (None, None)
        self._planned = planned if mdp is rdp.mdp and planned is not None else 0 * self._logged
        self._part = Excerpt(rdp, self._planned + LOG_WEIGHT * self._logged, self._planned, detail)
        self.states, self._acts = self._part.states, has_actions(rdp.alphabet)
        arrows = [*self._part.edges, *(run[-1] for run in self._part.corridors.values())]
        self._names = meanings(rdp, [i for edge in arrows for i in self._transitions(edge)])
        self._told = self._ways_told() if self._acts else {}

    def by_detail(self) -> list[Picture]:
        pictures: dict[int, Picture] = {}
        for detail in DETAILS if self._detail in (USUAL, BARE) else ():
            is_own = detail == self._detail
            other = self if is_own else StatesPicture(self._rdp, self._policy, detail, self._notes)
            pictures[len(other._part.covered)] = other
        return [it for _, it in sorted((pictures | {len(self._part.covered): self}).items())]

    def fill(self, graph: AGraph) -> None:
        part = self._part
        for state in self.states:
            group = "main" * (state in part.main_path)  # which Graphviz keeps in line
            graph.add_node(state, id=f"state-{state}", group=group, **self._state_style(state))
        # A sink's loop is told in its box, as the arrows that come in would cross its label.
        edges = (edge for edge in part.edges if not self._is_sink(edge[0]))
        arrows = {edge: [edge] for edge in edges} | part.corridors
        traffic = {edge: self._traffic(run[0]) for edge, run in arrows.items()}
        for (source, target), run in arrows.items():
            share = traffic[source, target] / max(traffic.values())
            colour = PALE if self._policy else GREY
            if self._planned[self._transitions(run[0])].any():
                colour = BLUE if share > SIDE_PATH else SKY
            graph.add_edge(
                (source, target),
                id=f"edge-{source}-{target}",
                label=self._corridor(run) if run[1:] else self._guard(run[0]),
                color=colour,
                style="dashed" * bool(run[1:]),
                **by_traffic(share),
            )

    def key(self) -> list[str]:
        rdp, part = self._rdp, self._part
        arrow = f"An arrow gives {step_form(rdp.alphabet)}, and its chance unless that is certain."
        boxes = (
            "An arrow gives the chance of the next symbol, if the episode goes on. It names that "
            "symbol unless the box does."
        )
        return [
            arrow if self._acts or rdp.memory.name(1) else boxes,
            "The wide arrows lead to the farthest state."
            if rdp.is_exact
            else "A wider arrow has more traffic.",
            *["A dashed arrow is a run of steps."] * bool(part.corridors),
            *["A box with “→” names arrows that are not drawn."] * bool(self._told),
            *["“else” stands for the arrows into a state that no step leaves."] * bool(part.sunk),
        ]

    def notes(self) -> list[str]:
        rdp, covered = self._rdp, self._part.covered
        lines = [f"The model has {counted(rdp.n_states, 'state')}, with the start."]
        if self._policy:
            value = number(self._policy.value)
            lines.append(f"Blue is the policy's path and its actions. It earns about {value}.")
        told = [edge for own in self._told.values() for edge in own[:MOST_TOLD]]
        if arrows := len(self._part.flows) - len(covered := [*covered, *told]):
            states = rdp.n_states - len({INITIAL, *(target for _, target in covered)})
            shown = sum(self._logged[self._transitions(edge)].sum() for edge in covered)
            share = f", with {percent(1 - shown / self._logged.sum())} of the log's steps"
            what = [counted(states, "state")] * bool(states) + [counted(arrows, "arrow")]
            lines.append(f"Left out: {' and '.join(what)}{share * (not rdp.is_exact)}.")
        return lines + self._notes

    def _ways_told(self) -> dict[int, list[Edge]]:
        """The undrawn arrows that a box names: a machine's, and any that a dead end really has."""
        covered, told = {*self._part.covered}, defaultdict[int, list[Edge]](list)
        go_on = {
            source for source, target in covered if source != target and not self._rdp.is_exact
        }
        for source, target in self._part.flows:
            is_between = source != target and source in self.states and target in self.states
            if is_between and (source, target) not in covered and source not in go_on:
                told[source].append((source, target))
        return told

    def _transitions(self, edge: Edge) -> list[int]:
        leaving = self._rdp.mdp.leaving(edge[0])
        return list(
            (leaving.start + np.flatnonzero(self._rdp.mdp.target[leaving] == edge[1])).tolist()
        )

    def _traffic(self, edge: Edge) -> float:
        transitions = self._transitions(edge)
        return float(self._planned[transitions].sum() or self._logged[transitions].sum())

    def _is_sink(self, state: int) -> bool:
        return {*self._rdp.mdp.target[self._rdp.mdp.leaving(state)].tolist()} == {state}

    def _title(self, state: int) -> str:
        return "start" if state == INITIAL else self._rdp.memory.name(state) or f"state {state}"

    def _state_style(self, state: int) -> dict[str, object]:
        rdp, name = self._rdp, self._names.get(state, "")
        is_last = not rdp.mdp.choices(state)
        on_path = self._policy and (
            state == INITIAL or self._planned[rdp.mdp.target == state].any()
        )
        lines = [(self._title(state), GREY if name else INK)]
        name = name if len(name) < 2 * LINE_WIDTH else self.abbreviated(name)
        lines += [(line, INK) for line in wrap(name, LINE_WIDTH, break_long_words=False)]
        if self._policy and (actions := policy_actions(self._policy, state)):
            lines.append((spell(actions[0][0]), BLUE if on_path else GREY))
        if state != INITIAL and not is_last and self._endings[state] >= RARE_ENDING:
            lines.append((f"ends {percent(self._endings[state])}", GREY))
        if self._is_sink(state):
            lines += [("stays:", GREY), *self._steps((state, state))[:MOST_LINES]]
        for edge in self._told.get(state, [])[:MOST_TOLD]:
            taken = np.unique(rdp.mdp.action[self._transitions(edge)]).tolist()
            lines.append((f"{spell_actions(rdp, taken)} → {self._title(edge[1])}", GREY))
        if rest := self._told.get(state, [])[MOST_TOLD:]:
            lines.append((f"and {counted(len(rest), 'more way')} on", GREY))
        if state in self._part.sunk:
            lines.append((f"else → {self._title(self._part.sunk[state])}", GREY))
        look = {"color": BLUE, "fillcolor": TINT, "penwidth": 1.6} if on_path else {"color": PALE}
        return {"label": self.label(lines), "peripheries": 1 + is_last, **look}

    def _guard(self, edge: Edge) -> str:
        transitions = self._transitions(edge)
        seen = {f"after {spell(self._rdp.mdp.step(i).observation)}" for i in transitions}
        if seen == {self._names.get(edge[1])}:
            chance = percent(self._rdp.mdp.probability[transitions].sum())
            if not self._rdp.mdp.reward[transitions].any():
                return self.label([(chance, INK)] * (chance != percent(1)))
        return self.arrow_label(self._steps(edge))

    def _steps(self, edge: Edge) -> list[Line]:
        transitions = self._transitions(edge)
        taken = [i for i in transitions if self._planned[i]]
        others = [i for i in transitions if not self._planned[i]]
        lines = [(line, BLUE) for line in guard(self._rdp, taken)]
        return lines + [(line, GREY if self._policy else INK) for line in guard(self._rdp, others)]

    def _corridor(self, run: list[Edge]) -> str:
        """Its length and, if they are few, its symbols."""
        lines: list[Line] = [(counted(len(run), "step"), GREY)]
        seen = (self._rdp.mdp.step(self._transitions(edge)[0]).observation for edge in run)
        runs = [(spell(each), len([*alike])) for each, alike in groupby(seen)]
        if not self._acts and len(runs) <= MOST_RUNS:
            words = ", ".join(each + f" ×{n}" * (n > 1) for each, n in runs)
            lines += [(line, INK) for line in wrap(self.abbreviated(words), LINE_WIDTH)]
        return self.label(lines)


def _usual_traffic(rdp: RDP) -> Floats:
    """By transition, in an episode of the log. A machine's is mostly on the way to its far end."""
    mdp = rdp.mdp
    if not rdp.is_exact:
        return np.asarray(np.maximum(mdp.count, 1e-9) / visits(rdp)[INITIAL])
    traffic = mdp.probability / np.bincount(mdp.source, mdp.probability)[mdp.source] / mdp.n_states
    traffic[mdp.source == mdp.target] /= len(traffic)  # a loop says least
    routes, state = Routes(rdp, traffic), mdp.n_states - 1  # they are numbered breadth first
    while (transition := routes.last_transition(state)) >= 0:
        traffic[transition], state = 1, int(mdp.source[transition])
    return np.asarray(traffic)
