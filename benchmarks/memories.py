"""Generated reward machines, register tasks and Markov worlds: docs/figures/learning.md."""

import warnings
from statistics import fmean

import langrdp
from benchmarks.measure import publish, table
from benchmarks.tasks import ANSWERS, PAID, THINGS, Office, Quiz, random_machine

SEEDS, MARKOV_SEEDS = range(100, 103), range(100, 110)
ERRANDS, ERRAND_STEPS, QUIZZES = 500, 200, 30


def row(name, tasks, n, **options):
    logs = [task.log(n, task.seed) for task in tasks]
    policies = [langrdp.plan(langrdp.learn(log, **options)) for log in logs]
    shares = [task.share(policy, 20) for task, policy in zip(tasks, policies, strict=True)]
    cells = (f"{s:.2f}{'*' * bool(p.warning)}" for s, p in zip(shares, policies, strict=True))
    print(line := (name, f"{fmean(shares):.2f}", ", ".join(cells)), flush=True)
    return line


def errand_rows():
    for n in range(2, 7):
        offices = [Office(random_machine(n, s), horizon=ERRAND_STEPS, seed=s) for s in SEEDS]
        yield row(str(n), offices, ERRANDS)


def quiz_rows():
    for kind in ANSWERS:
        yield row(kind, [Quiz(kind, seed) for seed in SEEDS], QUIZZES, max_states=None)


def false_memories():
    offices = [Office({(0, THINGS[s % 8]): PAID}, noise=6, seed=s) for s in MARKOV_SEEDS]
    quizzes = [Quiz("none", seed, n_columns=8) for seed in MARKOV_SEEDS]
    models = [langrdp.learn(task.log(50, task.seed)) for task in offices + quizzes]
    return sum(rdp.memory.remembers for rdp in models), len(models)


def main():
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    found, runs = false_memories()
    print(found, "false memories in", runs, flush=True)
    publish(
        "learning",
        f"""# Memories on top of many columns

`make memories` measures this. Each task is generated from one of {len(SEEDS)}
seeds. A figure is the policy's return in 20 new episodes, as a share of the best that can be
expected, so luck can take it past 1. A star means that `plan` warned.

## Reward machines

A floor of 48 cells is seen in full, with two columns of noise. A chain of things must be visited
in order, and one more thing sets the task back or ahead. The log has {ERRANDS} episodes of
{ERRAND_STEPS} steps by a walker that heads for things at random, so it finishes a long chain only
seldom.

{table(["states of the machine", "mean", "by seed"], errand_rows())}

## Registers

Four columns hold dice, and a step pays for the right answer about their past. The log has
{QUIZZES} episodes of 40 random answers, which earn a third. These are learned with
`max_states=None`. The prelude's kinds of memory were written with such tasks in view.

{table(["the answer is", "mean", "by seed"], quiz_rows())}

## Worlds that need no memory

On logs of 50 episodes with eight or nine columns, half from floors and half from dice, `learn`
kept more than the last observation in {found} of {runs} runs.
""",
    )


if __name__ == "__main__":
    main()
