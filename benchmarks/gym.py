"""Learn from random play in environments that others wrote: `python -m benchmarks.gym`."""

import warnings
from collections import defaultdict
from functools import partial
from statistics import median

import gymnasium
import popgym.envs

import langrdp
from benchmarks.measure import publish, table
from langrdp.gym import collect, run

LAKE_STEPS, LAKE_OPTIMUM, LAKE_SEEDS = 20, 0.1991, range(3)
POPGYM = {  # and the episodes of each
    "RepeatFirstEasy": 10,
    "RepeatFirstHard": 10,
    "RepeatPreviousEasy": 10,
    "RepeatPreviousHard": 10,
    "CountRecallEasy": 10,
    "CountRecallMedium": 10,
    "CountRecallHard": 10,
    "AutoencodeEasy": 30,
    "HigherLowerEasy": 30,
    "BattleshipEasy": 30,
    "MineSweeperEasy": 300,
    "MultiarmedBanditEasy": 30,
    "ConcentrationEasy": 5,
}
GRIDS = "MiniGrid-DoorKey-5x5-v0", "MiniGrid-MemoryS7-v0"
EPISODES, TRIALS, TRIAL_SEED = 300, 40, 1000


def grid(name: str) -> gymnasium.Env:
    from minigrid.wrappers import ImgObsWrapper  # which only `make gym` installs

    return ImgObsWrapper(gymnasium.make(name, agent_view_size=3, max_steps=60))


def frozen_lake(**options: object) -> gymnasium.Env:
    return gymnasium.make("FrozenLake-v1", max_episode_steps=LAKE_STEPS, **options)


def lake_return(policy: langrdp.Policy) -> float:
    """The exact expected return, by the environment's own table of transitions."""
    table, total = frozen_lake().unwrapped.P, 0.0
    chances = {(0, policy.rdp.start(0)): 1.0}
    for t in range(LAKE_STEPS):
        before, chances = chances, defaultdict(float)
        for (cell, state), chance in before.items():
            action = int(policy.action(state, t))
            for p, seen, reward, ended in table[cell][action]:
                total += chance * p * reward
                chances[seen, policy.rdp.step(state, action, seen)] += chance * p * (not ended)
    return total


def lake_row(n: int) -> list[str]:
    models = [langrdp.learn(collect(frozen_lake(), n, seed=seed)) for seed in LAKE_SEEDS]
    shares = (f"{lake_return(langrdp.plan(rdp)) / LAKE_OPTIMUM:.0%}" for rdp in models)
    return [f"{n:,}", f"{median(rdp.n_states for rdp in models)}", ", ".join(shares)]


def row(name, make, n, **options) -> list[str]:
    rdp = langrdp.learn(collect(make(), n), **options)
    policy = langrdp.plan(rdp)
    result, (low, high) = run(policy, make(), TRIALS, seed=TRIAL_SEED), policy.value_interval
    cells = [
        *(name, f"{n:,}", f"{rdp.logged_return:.2f}"),
        f"{result.mean:.2f} ± {result.standard_error:.2f}",
        f"{low:.2f} to {high:.2f}" + ", with a warning" * bool(policy.warning),
    ]
    print(*cells, flush=True)
    return cells


def main() -> None:
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)  # some logs are small on purpose
    header = ["environment", "episodes", "random play", "the policy", "its interval"]
    cards = [row(e, getattr(popgym.envs, e), n, max_states=None) for e, n in POPGYM.items()]
    others = [row("Taxi-v4", partial(gymnasium.make, "Taxi-v4"), EPISODES)]
    others += [row(name, partial(grid, name), EPISODES) for name in GRIDS]
    lake = table(["episodes", "median states", "by seed"], map(lake_row, (1000, 5000)))
    page = f"""# Gymnasium, POPGym and MiniGrid

`make gym` measures this. Each model is `learn` on one log of random play.
The policy's return is a mean of {TRIALS} new
episodes, with its standard error.

## POPGym

These are its discrete games, learned with `max_states=None`. No return can pass 1, and in the last
five no policy reaches it. The prelude's registers were written with the first seven in view. They
have no stack, which Autoencode needs, and no pairing of cards, which Concentration needs.

{table(header, cards)}

## Taxi and MiniGrid

Taxi's optimum is about 7.9. MiniGrid is seen as an image of 3 × 3 cells, for at most 60 steps, and
its optimum is over 0.8.

{table(header, others)}

## FrozenLake-v1

With `max_episode_steps={LAKE_STEPS}` the optimum is {LAKE_OPTIMUM}. These are exact shares of it.

{lake}
"""
    publish("learning", page)


if __name__ == "__main__":
    main()
