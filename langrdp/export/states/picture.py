"""A model's own states as a diagram."""

from textwrap import wrap

from pygraphviz import AGraph

from langrdp.core.arrays import Floats
from langrdp.core.errors import LimitError
from langrdp.core.wording import counted
from langrdp.export.graphs import (
    BLUE,
    CAPTION_WIDTH,
    GREY,
    INK,
    PALE,
    SKY,
    TINT,
    blank_graph,
    label,
)
from langrdp.export.states.excerpts import Edge, Excerpt, busiest_part
from langrdp.export.states.guards import guard
from langrdp.export.states.traffic import ending_shares, policy_actions, visits
from langrdp.export.wording import number, percent, short, step_form
from langrdp.model.rdp import RDP
from langrdp.planning.policy import Policy
from langrdp.solving.mdp import INITIAL

USUAL_STATES, MAX_STATES = 30, 300
MOST_ACROSS = 14  # states; with more, the picture runs downward, where labels take less room
MOST_LINES = 3  # of a guard
RARE_ENDING = 0.005  # which a state does not show
SIDE_PATH = 0.15  # of the widest edge's traffic; below it, the policy's blue is lighter


class StatesPicture:
    def __init__(self, rdp: RDP, policy: Policy | None, max_states: int, notes: list[str]) -> None:
        if min(max_states, rdp.n_states) > MAX_STATES:
            raise LimitError(
                f"A picture holds at most {MAX_STATES} states, and this model has "
                f"{rdp.n_states:,}. Give a smaller max_states (--max-states)."
            )
        self._rdp, self._policy, self._notes = rdp, policy, notes
        self._logged: Floats = rdp.mdp.count / visits(rdp)[INITIAL]
        self._endings = ending_shares(rdp)
        mdp, planned = (policy and policy.traffic) or (None, None)
        self._planned = planned if mdp is rdp.mdp and planned is not None else 0 * self._logged
        self._part: Excerpt = busiest_part(rdp, self._planned, max_states)

    @property
    def states(self) -> list[int]:
        return self._part.states

    @property
    def is_tall(self) -> bool:
        return len(self.states) > MOST_ACROSS

    def graph(self, *, captioned: bool = True) -> AGraph:
        graph = blank_graph(self.is_tall, self.caption() if captioned else [])
        for state in self._part.states:
            graph.add_node(state, id=f"state-{state}", **self._state_style(state))
        widest = max(map(self._traffic, self._part.edges.values()), default=1.0)
        for edge, transitions in self._part.edges.items():
            graph.add_edge(edge, id=_edge_id(edge), **self._edge_style(transitions, widest))
        for edge, way in self._part.bridges.items():
            colour = BLUE if self._planned[way].all() else PALE
            length = label([(counted(len(way), "step"), GREY)])
            graph.add_edge(edge, id=_edge_id(edge), label=length, color=colour, style="dashed")
        return graph

    def caption(self) -> list[str]:
        rdp, part = self._rdp, self._part
        lines = [
            f"{counted(rdp.n_states, 'state')}, {rdp.shape}. An arrow gives "
            f"{step_form(rdp.alphabet)} and its chance. Its width shows traffic."
        ]
        if self._policy:
            lines.append(
                f"Blue: the policy's actions and path. It earns about {number(self._policy.value)}."
            )
        if hidden := rdp.n_states - len(part.states):
            share = 1 - visits(rdp)[part.states].sum() / visits(rdp).sum()
            lines.append(
                f"Left out: {counted(hidden, 'state')}, with {percent(share)} of "
                + ("a random walk's visits." if rdp.is_exact else "the log's visits.")
                + " Dashed arrows pass through them." * bool(part.bridges)
            )
        if part.edges_left_out:
            lines.append(f"Not drawn: {counted(part.edges_left_out, 'rarer arrow')}.")
        return lines + [part for note in self._notes for part in wrap(note, CAPTION_WIDTH)]

    def _traffic(self, transitions: list[int]) -> float:
        return float(self._planned[transitions].sum() or self._logged[transitions].sum())

    def _state_style(self, state: int) -> dict[str, object]:
        rdp, leaving = self._rdp, self._rdp.mdp.leaving(state)
        reached = state == INITIAL or self._planned[rdp.mdp.target == state].any()
        lines = [("start" if state == INITIAL else str(state), INK)]
        if self._policy and (actions := policy_actions(self._policy, state)):
            lines.append((short(actions[0][0]), BLUE if reached else GREY))
        if ending := state != INITIAL and leaving.start < leaving.stop and self._endings[state]:
            lines += [(f"ends {percent(ending)}", GREY)] * (ending >= RARE_ENDING)
        on_path = self._policy and reached
        return {
            "label": label(lines),
            "color": BLUE if on_path else PALE,
            "fillcolor": TINT if on_path else "white",
            "penwidth": 1.6 if on_path else 1,
            "peripheries": 2 if leaving.start == leaving.stop else 1,
        }

    def _edge_style(self, transitions: list[int], widest: float) -> dict[str, object]:
        taken = [i for i in transitions if self._planned[i]]
        others = [i for i in transitions if not self._planned[i]]
        lines = [(line, BLUE) for line in guard(self._rdp, taken)]
        lines += [(line, GREY if self._policy else INK) for line in guard(self._rdp, others)]
        if len(lines) > MOST_LINES:
            lines[MOST_LINES - 1 :] = [(f"and {len(lines) - MOST_LINES + 1:,} more", GREY)]
        share = self._traffic(transitions) / widest
        on_path, off_path = BLUE if share > SIDE_PATH else SKY, PALE if self._policy else GREY
        return {
            "label": label(lines),
            "color": on_path if taken else off_path,
            "penwidth": round(0.6 + 2.6 * share**0.7, 2),
            "weight": 1 + round(20 * share),
        }


def _edge_id(edge: Edge) -> str:
    return f"edge-{edge[0]}-{edge[1]}"
