"""Planted choosers, played by a plain loop."""

import random

import langrdp

PAYOFFS = {"cc": 3, "cd": 0, "dc": 5, "dd": 1}
# Each state is named after the choice that it intends, and goes by what the other did.
PLANTED = {
    "tit-for-tat": {"c": {"c": "c", "d": "d"}, "d": {"c": "c", "d": "d"}},
    "grim trigger": {"c": {"c": "c", "d": "d"}, "d": {"c": "d", "d": "d"}},
    "win-stay-lose-shift": {"c": {"c": "c", "d": "d"}, "d": {"c": "d", "d": "c"}},
}


def games(name, noise=0.0, n=100, seed=0, rounds=12):
    """With `noise`, a hand trembles, though the state goes on as if it had not."""
    rng, log = random.Random(seed), []
    for _ in range(n):
        state, trace = "c", [None]
        for _ in range(rounds):
            own = state if rng.random() >= noise else "cd"[state == "c"]
            other = "d" if rng.random() < 0.3 else "c"
            trace.append((own, other, PAYOFFS[own + other]))
            state = PLANTED[name][state][other]
        log.append(trace)
    return log


def played(*arguments, **options):
    return langrdp.read_episodes(games(*arguments, **options))
