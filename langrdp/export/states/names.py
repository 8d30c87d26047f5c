"""What a learned state means, in a few words."""

from collections import Counter, defaultdict

import numpy as np

from langrdp.export.wording import has_actions, spell
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL


def meanings(rdp: RDP, transitions: list[int]) -> dict[int, str]:
    """For the targets of the drawn transitions: what is true of every way there.

    That is the last observation. Where it is shared, or varies, it is also how the episode began.
    """
    mdp, seen = rdp.mdp, defaultdict[int, set[str]](set)
    if has_actions(rdp.alphabet):
        transitions = np.flatnonzero(np.isin(mdp.target, mdp.target[transitions])).tolist()
    else:  # the name labels the drawn arrows, and a state is still "after" a symbol once it loops
        transitions = [i for i in transitions if mdp.source[i] != mdp.target[i]]
    words = ["" if each is None else spell(each) for each in mdp.alphabet.observations]
    for i in transitions if not rdp.memory.name(1) else ():
        seen[int(mdp.target[i])].add(words[mdp.observation[i]])
    names = {state: min(own) for state, own in seen.items() if len(own) == 1}
    if not has_actions(rdp.alphabet):
        return {state: f"after {name}" for state, name in names.items() if name}
    shared, origins = Counter(names.values()), _origins(rdp)
    found = {state: f"at {name}" for state, name in names.items() if name}
    for state in seen.keys() & origins.keys():
        if shared[names.get(state, "")] != 1 and origins[state] != names.get(state):
            found[state] = ", ".join(filter(None, [found.get(state), f"from {origins[state]}"]))
    return found


def _origins(rdp: RDP) -> dict[int, str]:
    """The states that only one of several first observations leads to, each with that one."""
    mdp, origins = rdp.mdp, dict[int, str | None]()
    if len(firsts := mdp.transitions(INITIAL)) < 2:
        return {}
    waiting: list[tuple[int, str | None]]
    waiting = [(int(mdp.target[i]), spell(mdp.step(i).observation)) for i in firsts]
    while waiting:
        state, origin = waiting.pop()
        origin = origin if origins.get(state, origin) == origin else None
        if state not in origins or origins[state] != origin:
            origins[state] = origin
            waiting += [(target, origin) for target in {*mdp.target[mdp.leaving(state)].tolist()}]
    return {state: origin for state, origin in origins.items() if origin}
