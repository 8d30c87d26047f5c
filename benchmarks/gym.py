"""Learn from random play in environments that others wrote: `python -m benchmarks.gym`."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

import gymnasium
from popgym.envs.repeat_first import RepeatFirstEasy
from popgym.envs.repeat_previous import RepeatPreviousEasy

import langrdp
from benchmarks.measure import machine, timed
from langrdp.gym import collect, run

PAGE = Path(__file__).parents[1] / "docs" / "figures" / "gymnasium.md"
LAKE_STEPS, LAKE_OPTIMUM, LAKE_SEEDS = 20, 0.1991, range(5)
CARD_GAMES = {RepeatFirstEasy: (100, 1000), RepeatPreviousEasy: (100, 1000, 3000)}
TRIALS, TRIAL_SEED = 200, 1000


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


def memoryless(log: langrdp.Episodes) -> Callable[[int], int]:
    """The action that paid most after each observation: the best, where actions steer nothing."""
    rewards = defaultdict(list)
    for seen, *steps in log:
        for action, observation, reward in steps:
            rewards[seen, action].append(reward)
            seen = observation
    means = {choice: fmean(earned) for choice, earned in rewards.items()}
    return lambda seen: max(log.alphabet.actions, key=lambda action: means[seen, action])


def lake_row(n: int) -> str:
    models = [langrdp.learn(collect(frozen_lake(), n, seed=seed)) for seed in LAKE_SEEDS]
    returns = [lake_return(langrdp.plan(rdp)) for rdp in models]
    shares = ", ".join(f"{earned / LAKE_OPTIMUM:.0%}" for earned in returns)
    states = median(rdp.n_states for rdp in models)
    return f"| {n:,} | {states} | {fmean(returns):.4f} | {shares} |"


def card_row(game: type[gymnasium.Env], n: int) -> str:
    log = collect(game(), n)
    rdp, seconds = timed(lambda: langrdp.learn(log))
    result = run(langrdp.plan(rdp), game(), TRIALS, seed=TRIAL_SEED)
    baseline = collect(game(), TRIALS, seed=TRIAL_SEED, behaviour=memoryless(log))
    forgetful = fmean(sum(step.reward for step in episode[1:]) for episode in baseline)
    return (
        f"| {game.__name__} | {n:,} | {rdp.n_states:,} | "
        f"{result.mean:.3f} ± {result.standard_error:.3f} | {forgetful:.3f} | {seconds:.1f} |"
    )


def main() -> None:
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)  # some logs are small on purpose
    lines = [
        "# Gymnasium and POPGym",
        "",
        "Each model is `langrdp.learn` on episodes of random play. `python -m benchmarks.gym`",
        f"wrote this page, on {machine()}.",
        "",
        "## FrozenLake-v1",
        "",
        f"With `max_episode_steps={LAKE_STEPS}` the optimum is {LAKE_OPTIMUM}. Returns are exact.",
        "",
        "| episodes | median states | mean return | share of the optimum, by seed |",
        "|---|---|---|---|",
        *map(lake_row, (1000, 5000, 20_000)),
        "",
        "## POPGym",
        "",
        f"The optimum is 1. Returns are means of {TRIALS} new episodes, with their standard error,",
        "from one log each. The memoryless policy takes the action that paid most after the last",
        "observation in the same log.",
        "",
        "| environment | episodes | states | return | memoryless | seconds to learn |",
        "|---|---|---|---|---|---|",
        *(card_row(game, n) for game, sizes in CARD_GAMES.items() for n in sizes),
    ]
    PAGE.parent.mkdir(exist_ok=True)
    PAGE.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Wrote {PAGE}.")


if __name__ == "__main__":
    main()
