"""Turn each of planning's safeguards off in turn, and write docs/figures/ablation.md.

python -m benchmarks.safeguards [--seeds N]

It needs the scoreboards in ../shared.
"""

import argparse
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from statistics import fmean
from unittest.mock import patch

import langrdp
from benchmarks.measure import publish, table
from benchmarks.problems import judge, made_world

PLAYED_STEPS, SHOWN = 4_000, 0.005
TEXT = """# What each of planning's safeguards earns

`make safeguards` measures this. The logs are small, since that is where a safeguard can matter.
The first line has everything on. It gives each plan's true return as a share of the best, as the
mean of {seeds} seeds. Each later line turns one thing off, and gives the change where it is {shown}
or more. The last column counts the intervals that missed the true return.

{table}
"""
HABITS = "memories that only the logging policy speaks for"
SWITCHES = {
    "nothing": {},
    "the hedge": {"planning.plans.pessimism.hedge": lambda *arguments: arguments[-1].plan},
    "rivals": {"planning.estimates.interval.values_in_rivals": lambda *_: []},
    "redirected arrows": {"planning.estimates.interval.redirections": lambda *_: []},
    HABITS: {"learning.factored.learner.add_behavioural": lambda *_: []},
}


def world(name, n, seed):
    """A log, the best return, and what gives a plan's true return and its standard error."""
    made = made_world(name, seed)
    return made.sample(n, seed), made.optimal_return(), lambda plan: (made.evaluate(plan), 0)


def arena(make, n, seed):
    made = make(seed)
    log = langrdp.read_episodes(made.log(n, seed), horizon=made.horizon)
    return log, made.best, lambda plan: made.earned(plan.agent(0), PLAYED_STEPS)


SKILLED_ROUND = judge.errand("round", "skilled round", skill=0.8, once=True)
PROBLEMS = {
    **{
        f"{name}, {n:,}": partial(world, name, n)
        for name, n in [
            *(("cheese", 50), ("cheese", 150), ("cookie", 500), ("cookie", 1_500)),
            *(("minihall", 150), ("key_door", 300), ("random_maze", 100), ("random_rdp", 100)),
            ("delayed_cue", 100),
        ]
    },
    "network, 100": partial(arena, judge.pomdp("noisy/network", 20, 302.0), 100),
    "skilled errand, 150": partial(arena, judge.SKILLED, 150),
    "skilled round, 150": partial(arena, SKILLED_ROUND, 150),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    problem = cache(lambda name, seed: PROBLEMS[name](seed))
    usual_model = cache(lambda name, seed: langrdp.learn(problem(name, seed)[0]))

    def run(switch, name, seed):
        (log, best, earned), rdp = problem(name, seed), usual_model(name, seed)
        is_changed = switch == HABITS and rdp.is_factored
        plan = langrdp.plan(langrdp.learn(log) if is_changed else replace(rdp))
        (value, error), (low, high) = earned(plan), plan.value_interval
        return value / best, not low - 2.5 * error - 1e-6 <= value <= high + 2.5 * error + 1e-6

    rows, usual = [], None
    for switch, patches in SWITCHES.items():
        with ExitStack() as stack:
            for target, stand_in in patches.items():
                stack.enter_context(patch(f"langrdp.{target}", stand_in))
            runs = [[run(switch, name, seed) for seed in seeds] for name in PROBLEMS]
        shares = [fmean(share for share, _ in each) for each in runs]
        cells = [f"{share:.3f}" for share in shares]
        if usual:
            changes = (share - before for share, before in zip(shares, usual, strict=True))
            cells = [f"{change:+.3f}" * bool(abs(change) >= SHOWN) for change in changes]
        usual, missed = usual or shares, sum(missed for each in runs for _, missed in each)
        rows.append([switch, *cells, f"{missed} of {len(seeds) * len(PROBLEMS)}"])
        print(*rows[-1], sep=" | ", flush=True)
    body = table(["without", *PROBLEMS, "missed"], rows)
    publish("ablation", TEXT.format(seeds=len(seeds), shown=SHOWN, table=body))


if __name__ == "__main__":
    main()
