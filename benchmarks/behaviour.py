"""Real logs of choices, and noisy worlds. It writes docs/figures/behaviour.md.

It needs the logs in ../shared/data and the scoreboards in ../shared/judge.
"""

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

import langrdp
from benchmarks.measure import machine
from benchmarks.planted import PLANTED, found_in
from langrdp.differences.testing import LEVEL

ROOT = Path(__file__).parents[1]
SHARED, PAGE = ROOT.parent / "shared", ROOT / "docs" / "figures" / "behaviour.md"
HALVINGS = 25  # of each log, for each `of`
PLANTED_SEEDS = range(100, 120)

LOGS: dict[str, dict[str, Any]] = {
    "choices/two_step.csv": {
        **{"group": "subject", "episode": "subject", "step": "trial"},
        **{"action": "choice_1", "observation": "transition", "reward": "reward"},
    },
    "choices/noisy_dilemma.csv": {
        **{"group": "subject", "episode": ["subject", "game"], "step": "period"},
        **{"action": "choice", "observation": "last.other", "reward": None, "observed": "before"},
    },
    "choices/tutoring.csv": {
        **{"group": "student", "episode": ["student", "skill"], "step": "attempt"},
        **{"action": "skill", "observation": "correct", "reward": None},
    },
    "rps_vs_bots.csv": {
        **{"group": "game_id", "episode": "game_id", "step": "round_index"},
        **{"action": "player_move", "observation": "player_outcome", "reward": "player_points"},
    },
}


def scored(judge: ModuleType, section: Callable[[], object]) -> Iterator[str]:
    """A section of the scoreboard, as a table's rows. Its last figure, the time, is left out."""
    with patch.object(judge, "line", wraps=judge.line) as line:
        section()
    for name, size, text, met in (call.args for call in line.call_args_list):
        figures = " | ".join(re.findall(r"-?\d+\.\d+", text)[:-1])
        yield f"| {name.split('/')[-1]} | {size:,} | {figures} | {'yes' if met else 'no'} |"


def halves_p_values(path: Path, columns: dict[str, Any]) -> Iterator[tuple[int, float]]:
    """The number of subjects, and the p-value of each test of two random halves of them."""
    log = langrdp.read_episodes(path, **{"observed": "after"} | columns)
    subjects, subject = np.unique(log.key_frame()[columns["group"]], return_inverse=True)
    rng = np.random.default_rng(0)
    for of in ("outcomes", "actions") * HALVINGS:
        first = rng.permutation(len(subjects))[subject] < len(subjects) // 2
        halves = (log.take(np.flatnonzero(side)) for side in (first, ~first))
        yield len(subjects), langrdp.differ(*halves, of=of).p_value


def false_alarms() -> Iterator[str]:
    def row(name: str, subjects: int, p: np.ndarray) -> str:
        alarms = p <= LEVEL
        figures = f"{len(p)} | {alarms.sum()} | {alarms.mean():.1%} | {p.mean():.2f}"
        return f"| {name} | {subjects:,} | {figures} |"

    total, every = 0, []
    for name, columns in LOGS.items():
        subjects, p_values = zip(*halves_p_values(SHARED / "data" / name, columns), strict=True)
        total, every = total + subjects[0], [*every, *p_values]
        yield row(Path(name).stem.replace("_", " "), subjects[0], np.array(p_values))
    yield row("all", total, np.array(every))


def recovered() -> Iterator[str]:
    for name, (log_of, is_right) in PLANTED.items():
        right = sum(is_right(found_in(log_of(seed))) for seed in PLANTED_SEEDS)
        yield f"| {name} | {right} of {len(PLANTED_SEEDS)} |"


def page(choices: str, effects: str, planted: str, alarms: str, noisy: str) -> str:
    return f"""\
# Real logs and noisy worlds

`make behaviour` measures this. Machine: {machine()}.
The learners were developed on these logs and worlds, so new ones may go less well.

## Predicting new subjects

Log-loss in nats a step, on a third of the subjects that was held out. The rival is the best, on
that one split, of a back-off Markov model, logistic regression on up to ten steps, an input-output
HMM of up to 12 states and a GRU of 16 units. Its figures are recorded in the scoreboard, and are
not measured again here. The last row is `learn_mixture`'s, and the others are `learn`'s.

| task | steps | langrdp | target | best rival | met |
|---|--:|--:|--:|--:|---|
{choices}

The next rival is a conditional logit on fading traces of choices and rewards, with an L2 penalty.

| task | steps | langrdp | target | conditional logit | met |
|---|--:|--:|--:|--:|---|
{effects}

## Planted choosers

Each log has 30 simulated subjects of 200 trials. A chooser comes back if the model has the right
terms, signs and rates, no other memory, and `gains` that credit the right sources.

| chooser | came back |
|---|--:|
{planted}

## False alarms

Each log's subjects are split at random into halves, which `differ` tests: {HALVINGS} splits for the
outcomes and {HALVINGS} for the actions. An alarm is p ≤ {LEVEL}. In the long run at most
{LEVEL:.0%} of such tests raise one, and the mean p-value is at least 0.5. The six mice are left
out, as three a side cannot give so small a p-value. With so few tests, one log's share has a
standard error of about three points.

| log | subjects | tests | alarms | share | mean p-value |
|---|--:|--:|--:|--:|--:|
{alarms}

## Planning in noisy worlds

Each log is of random play, for 20 steps an episode. The figure is what the plan earns in the true
world, as a share of the best known return, over three logs.

| world | episodes | mean | worst | target for the mean | met |
|---|--:|--:|--:|--:|---|
{noisy}

## The data

The mice are from Celia Beron's `mouse_bandit`, and the two-step task from Nussenbaum, Scheuplein,
Phaneuf, Evans and Hartley (2020). The noisy dilemma is from Fudenberg, Rand and Dreber (2012), by
way of stratEst. Tutoring is from ASSISTments, by way of pyBKT's examples. The bots' games are from
Brockbank and Vul. The POMDP files are from `gym-pomdps` and `lambda_discrepancy`.
"""


def main(path: Path) -> None:
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    sys.path.append(str(SHARED / "judge"))
    judge, applied = import_module("outside"), import_module("applied")
    predictions = scored(judge, judge.choices), scored(applied, applied.effects)
    tables = *predictions, recovered(), false_alarms(), scored(judge, judge.noisy)
    path.write_text(page(*map("\n".join, tables)), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else PAGE)
