"""Plan from the logs of competent policies, and write docs/figures/plans.md.

python -m benchmarks.gains [--runs N] [--first SEED]
"""

import argparse
import warnings
from collections import Counter, defaultdict
from functools import cache
from statistics import fmean, median

import numpy as np

import langrdp
from benchmarks.measure import publish, table
from benchmarks.slow_effects import KINDS, SIZES, Process
from langrdp.model.agent import Agent
from langrdp.planning.horizon import Horizon
from langrdp.planning.planner import greedy_plan

FRAMES = 1, 2, 4
ERRORS = 2  # standard errors of a simulated return, within which nothing counts as a miss
DEFAULT = "`plan`"
TEXT = """# Plans from the log of a competent policy

`make gains` measures this, from {runs} random processes (seeds {first} to {last}). Processes of
the same three kinds, with other seeds, were used in designing the planner. Each has a hidden level,
of fatigue, wear or goodwill, that actions move slowly and that changes what later actions earn. The
log has {sizes} episodes of 15 to 40 steps. Its policy is the best one for slightly mistaken odds,
and acts at random in 5 to 25% of steps.

The *possible gain* is what the best policy that knows the level earns over the log's. A plan is
*worse* if it earns less than the log's policy, by over {errors} standard errors of its simulated
return. *Stacked frames* plan on a table of the last few steps, with the actions logged there.

{plans}

The default plan, by the kind of process and the size of its log:

{parts}

## Intervals

Each cell counts the runs in which the interval held the truth. The other policies are evaluated by
`evaluate`. One mostly takes each context's commonest action, and one always takes the log's rarest.

{intervals}
"""


class StackedFrames:
    """Certainty-equivalent planning, with the last `frames` steps for a state."""

    def __init__(self, log, frames):
        self.frames, self.actions, counts = frames, log.alphabet.actions, defaultdict(Counter)
        for first, *steps in log:
            state = (first,)
            for action, seen, reward in steps:
                counts[state, action][after := (*state, (action, seen))[-frames:], reward] += 1
                state = after
        self.best, later = [], defaultdict(float)
        for _ in range(log.horizon):
            values = defaultdict(dict)
            for (state, action), outcomes in counts.items():
                total = sum(n * (reward + later[after]) for (after, reward), n in outcomes.items())
                values[state][action] = total / outcomes.total()
            self.best.insert(0, {state: max(q, key=q.get) for state, q in values.items()})
            later = defaultdict(float, {state: max(q.values()) for state, q in values.items()})
        self.usual = Counter(action for _, *steps in log for action, *_ in steps).most_common(1)[0][
            0
        ]

    def reset(self, observation):
        self.state, self.t = (observation,), 0

    def act(self):
        return self.best[self.t].get(self.state, self.usual)

    def observe(self, observation, reward):
        self.state, self.t = (*self.state, (self.act(), observation))[-self.frames :], self.t + 1


def reflexes(process, log):
    """By name: a function of the observation, and its exact return."""
    counts = np.zeros(process.success.shape[1:])
    for first, *steps in log:
        for (context, _), (action, *_) in zip(
            [first, *(step[1] for step in steps)], steps, strict=False
        ):
            counts[context, action] += 1
    actions = np.eye(counts.shape[1])
    usual = 0.7 * actions[counts.argmax(axis=1)] + 0.3 / len(actions)
    rarest = actions[[counts.sum(axis=0).argmin()] * len(counts)]
    for name, chances in ("the usual action", usual), ("the rarest action", rarest):
        values = process.action_values(
            lambda values, chances=chances: (values * chances).sum(axis=2)
        )
        truth = (values[0, 0] * chances).sum(axis=1).mean()
        yield name, (lambda seen, chances=chances: dict(enumerate(chances[seen[0]]))), (truth, 0)


def run(seed):
    """Each plan's share of the possible gain and whether it is worse; and which intervals held."""
    process, plans, held = Process.drawn(seed), {}, {}
    log, logged = process.log(seed), process.logged_return
    rdp, earned = langrdp.learn(log), cache(lambda policy: process.earned(policy.agent(0), 100))

    def judge(name, value, error):
        plans[name] = (value - logged) / (process.optimum - logged), value + ERRORS * error < logged

    for given in None, process.log(seed, "propensity"):
        policy, label = langrdp.plan(rdp, log=given), ", with `propensity=`" * bool(given)
        judge(DEFAULT + label, *earned(policy))
        for name, other, (truth, error) in (
            (DEFAULT, policy, earned(policy)),
            *reflexes(process, log),
        ):
            claim = langrdp.evaluate(policy.rdp, other)
            truths = truth, truth - logged, truth
            intervals = claim.value_interval, claim.gain_interval, claim.weighted.interval
            held[name + label] = [
                low - ERRORS * error <= value <= high + ERRORS * error
                for value, (low, high) in zip(truths, intervals, strict=True)
            ]
    greedy = Agent(rdp, greedy_plan(rdp, Horizon(rdp.horizon, 1.0)))
    judge("the greedy plan, with no audit", *process.earned(greedy, 100))
    for frames in FRAMES:
        judge(f"stacked frames: {frames}", *process.earned(StackedFrames(log, frames), 100))
    print(seed, process.kind, process.episodes, plans[DEFAULT], held, flush=True)
    return process, plans, held


def plan_cells(results):
    shares, worse = zip(*results, strict=True)
    spread = f"{min(shares):.2f} to {max(shares):.2f}"
    return f"{sum(worse)} of {len(worse)}", f"{fmean(shares):.2f}", f"{median(shares):.2f}", spread


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=48)
    parser.add_argument("--first", type=int, default=2_400)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    seeds = range(arguments.first, arguments.first + arguments.runs)
    processes, plans, held = zip(*map(run, seeds), strict=True)
    columns = ["worse than the log", "share of the gain: mean", "median", "range"]
    parts = {kind: [it.kind == kind for it in processes] for kind in KINDS}
    parts |= {f"{n:,} episodes": [it.episodes == n for it in processes] for n in SIZES}
    text = TEXT.format(
        runs=len(seeds),
        first=seeds[0],
        last=seeds[-1],
        sizes=f"{min(SIZES)} to {max(SIZES):,}",
        errors=ERRORS,
        plans=table(
            ["plan", *columns], [[name, *plan_cells(it[name] for it in plans)] for name in plans[0]]
        ),
        parts=table(
            ["runs", *columns],
            [
                [name, *plan_cells(plans[i][DEFAULT] for i in np.flatnonzero(chosen))]
                for name, chosen in parts.items()
                if any(chosen)
            ],
        ),
        intervals=table(
            ["policy", "`value_interval`", "`gain_interval`", "`weighted.interval`"],
            [
                [name, *(f"{n} of {len(held)}" for n in np.sum([it[name] for it in held], axis=0))]
                for name in held[0]
            ],
        ),
    )
    publish("plans", text)


if __name__ == "__main__":
    main()
