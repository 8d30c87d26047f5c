"""Answers by plain recursion over histories, and small models to ask about."""

import numpy as np
from hypothesis import strategies as st

import langrdp
from langrdp.envs import END
from langrdp.episodes.alphabet import Alphabet
from langrdp.strategies import pattern_texts, rdps
from tests.learning.fitting import tabled

QUIET = "ignore::langrdp.LangRDPWarning"


@st.composite
def problems(draw, **options):
    """A model, and a property over its labels. Most turn on chance, or on the policy."""
    rdp = draw(rdps(**options).filter(lambda rdp: len(rdp.alphabet.steps) > 3))
    seen = [rdp.alphabet.step(code) for code in range(len(rdp.alphabet.steps))]
    halves = [half for a, o, r in seen for half in (f'[A "{o}"/R]', f"[A O/{r}]", f'["{a}" O/R]')]
    step, pattern = st.sampled_from(halves), pattern_texts(rdp.alphabet, max_operators=3)
    forms = ["... {0}", "never({0})", "... {0} {1}?", "until({0}, {1})", "{0} ... | {2}", "{2}"]
    return rdp, draw(st.sampled_from(forms)).format(draw(step), draw(step), draw(pattern))


def starts(rdp):
    arrows = rdp.mdp.transitions(0)
    labels = [rdp.alphabet.observations[rdp.mdp.observation[arrow]] for arrow in arrows]
    return {label: rdp.mdp.count[i] / rdp.n_episodes for i, label in enumerate(labels)}


def model_probability(rdp, text, pick, policy=None):
    """`pick` is min or max, and may choose anew after each history, rewards and all."""
    language = langrdp.language(text)

    def value(trace, state):
        t, as_it_stands = len(trace) - 1, float(trace in language)
        actions = [policy.action(state, t)] if policy else rdp.alphabet.actions
        options = [
            sum(p * value([*trace, (a, o, r)], rdp.step(state, a, o)) for (o, r), p in outcomes)
            for a in actions
            if t < rdp.horizon and (outcomes := rdp.predict(state, a).items())
        ]
        ending = rdp.end_probability(state) if t else 0
        return ending * as_it_stands + (1 - ending) * pick(options, default=as_it_stands)

    return sum(p * value([o], rdp.start(o)) for o, p in starts(rdp).items())


def whole_episodes(rdp, policy=None):
    """Each episode that can end in the model, shortest first."""
    queue = [([o], rdp.start(o)) for o in starts(rdp)]
    for trace, state in queue:
        t = len(trace) - 1
        ending = 1 if t == rdp.horizon else rdp.end_probability(state) * (t > 0)
        if ending > 0:
            yield trace
        if ending < 1:
            for a in [policy.action(state, t)] if policy else rdp.alphabet.actions:
                queue += [
                    ([*trace, (a, o, r)], rdp.step(state, a, o)) for o, r in rdp.predict(state, a)
                ]


def true_chance_of_reward(world, policy, is_wanted):
    """The exact probability, in the world itself, that the policy ever gets such a reward."""
    rdp, found, mass = policy.rdp, 0.0, {}
    for p, state, seen in world.start:
        mass[state, rdp.start(seen)] = mass.get((state, rdp.start(seen)), 0) + p
    for t in range(world.horizon):
        before, mass = mass, {}
        for (state, q), weight in before.items():
            action = policy.action(q, t)
            for p, following, seen, reward in world.step(state, action):
                if is_wanted(reward):
                    found += weight * p
                elif following is not END:
                    key = following, rdp.step(q, action, seen)
                    mass[key] = mass.get(key, 0) + weight * p
    return found


def model(moves, horizon, *, starts=(("start", 1, 1000),), ended=None, layers=None):
    """An RDP from (state, action, observation, reward, target, times) and its first arrows."""
    actions, rewards = (sorted({move[i] for move in moves}) for i in (1, 3))
    observations = sorted({move[2] for move in moves} | {start[0] for start in starts})
    codes = [
        (actions.index(a), observations.index(o), rewards.index(r)) for _, a, o, r, *_ in moves
    ]
    steps = sorted(set(codes))
    rows = [(0, len(steps) + observations.index(o), q, n, 0.0) for o, q, n in starts]
    rows += [
        (state, steps.index(code), target, n, float(r))
        for (state, _, _, r, target, n), code in zip(moves, codes, strict=True)
        if n
    ]

    alphabet = Alphabet(*map(tuple, [actions, observations, map(float, rewards), steps]))
    return tabled(alphabet, horizon, rows, ended, None if layers is None else np.array(layers))
