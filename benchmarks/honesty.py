"""Count how often an interval, a bound or a verdict is wrong, and write docs/figures/honesty.md.

It needs the scoreboards and machines in ../shared.
"""

import importlib
import json
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jinja2
import numpy as np

import langrdp
from langrdp import envs
from langrdp.envs.machines import world_of
from langrdp.machines.dialects import read_machine

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
SIZES = {"tenth": 0.1, "whole": 1}
KINDS = "random_rdp", "random_maze", "delayed_cue", "key_door", "random_pomdp"
FRESH_SEEDS, FRESH_SIZES = range(7_001, 7_004), (100, 1_000)
MDPS, WALKS, WALK_SEEDS = ("first_grid", "mqtt", "slot_machine"), (1_000, 10_000), range(1)
MEALY = "OpenSSL_1.0.2_server_regular", "mosquitto__two_client_will_retain", "CYW43455"
MEALY_WALKS, STEPS, HORIZONS = (200, 2_000), 20, (5, 10, 20)
PROPERTIES = 40  # of each of the two kinds, for each log of a Mealy machine
PLAYED_STEPS = 10_000  # where a return cannot be worked out exactly

Run = Callable[[], dict[str, Any]]


def returns(log: Callable[[], Any], earned: Callable[..., Any], **options: Any) -> Any:
    """`earned` gives a policy's true return, and the standard error of that figure."""
    rdp = langrdp.learn(log(), **options)
    policy = langrdp.plan(rdp)
    claim = {"value": policy.value, "low": (low := policy.value_interval[0])}
    if policy.warning:
        return claim | {"warned": True, "missed": False, "gross": False}
    truth, error = earned(policy)
    missed = bool(truth + 2.5 * error < low - 1e-6)
    gross = missed and bool(low - truth > abs(policy.value - rdp.logged_return) / 2)
    return claim | {"earned": truth, "warned": False, "missed": missed, "gross": gross}


def scoreboard_runs() -> Iterator[tuple[str, Run]]:
    sys.dont_write_bytecode = True
    sys.path.append(str(SHARED / "judge"))
    board, outside = map(importlib.import_module, ("scoreboard", "outside"))
    rows: list[Any] = []
    with patch.object(
        outside, "return_row", lambda make, n, _, **more: rows.append((make, n, more))
    ):
        for section in outside.errands, outside.recall, outside.noisy:
            section()

    def exactly(world: Any, policy: Any) -> tuple[float, float]:
        return world.policy_return(policy.rdp.start, policy.rdp.step, policy.action), 0

    def played(make: Any, n: int, options: Any) -> Any:
        arena = make(0)
        log = partial(langrdp.read_episodes, arena.log(n, 0), horizon=arena.horizon)
        return returns(log, lambda policy: arena.earned(policy.agent(), PLAYED_STEPS), **options)

    for size, factor in SIZES.items():
        for world, n, *_ in board.TARGETS:
            log = partial(board.logged, world, n := round(n * factor), 0)
            yield f"{size} {world.name} {n}", partial(returns, log, partial(exactly, world))
        for make, n, options in rows:
            n = round(n * factor)
            yield f"{size} {make(0).name} {n}", partial(played, make, n, options)


def random_pomdp(seed: int, states: int = 6, actions: int = 3, observations: int = 3) -> envs.World:
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.full(states, 0.15), (states, actions))
    sights = rng.dirichlet(np.full(observations, 0.4), states)
    pays = rng.random((states, actions)) < 0.25

    def step(state: int, action: int) -> list[Any]:
        chances = np.ndenumerate(moves[state, action][:, None] * sights)
        return [(p, after, seen, int(pays[state, action])) for (after, seen), p in chances]

    return envs.World(actions=list(range(actions)), start=[(1, 0, 0)], step=step, horizon=10)


def fresh_runs() -> Iterator[tuple[str, Run]]:
    def run(kind: str, seed: int, n: int) -> Any:
        world = random_pomdp(seed) if kind == "random_pomdp" else envs.make(kind, seed=seed)
        return returns(partial(world.sample, n, seed), lambda p: (world.evaluate(p), 0))

    for kind in KINDS:
        for seed in FRESH_SEEDS:
            for n in FRESH_SIZES:
                yield f"fresh {kind} {seed} {n}", partial(run, kind, seed, n)


def machine_runs() -> Iterator[tuple[str, Run]]:
    for n in WALKS:
        for name in MDPS:
            for seed in WALK_SEEDS:
                yield f"bounds {n} {name} {seed}", partial(bounds, name, n, seed)
    for n in MEALY_WALKS:
        for name in MEALY:
            yield f"mealy {n} {name}", partial(verdicts, name, n)


def walked(name: str, n: int, seed: int) -> tuple[Any, Any]:
    path = SHARED / "data" / "machines" / f"{name}.dot"
    return langrdp.load(path), world_of(read_machine(path), STEPS).sample(n, seed)


def bounds(name: str, n: int, seed: int) -> dict[str, Any]:
    machine, log = walked(name, n, seed)
    rdp, held, widths = langrdp.learn(log), [], []
    for output in filter(None, machine.alphabet.observations):
        for horizon in HORIZONS:
            check = partial(langrdp.verify, property=f"eventually([A {json.dumps(output)}/R])")
            truth = check(machine, horizon=horizon).max_probability
            low, high = check(rdp, horizon=horizon).max_bounds
            held.append(low - 1e-9 <= truth <= high + 1e-9)
            widths.append(high - low)
    return {"checks": len(held), "held": sum(held), "width": sum(widths)}


def properties(machine: langrdp.RDP, rdp: langrdp.RDP, log: Any) -> Iterator[str]:
    """Some drawn at random, and some that forbid the end of a walk that the model gets wrong."""

    def spelled(steps: Any) -> list[str]:
        return [f"[{json.dumps(a)} {json.dumps(o)}/R]" for a, o, _ in steps]

    rng, logged = np.random.default_rng(0), sorted(spelled({s for t in log for s in t[1:]}))
    forms = "precedes({}, {})", "never({} {})", "never({} . {})", "never({} ... {})"
    for _ in range(PROPERTIES):
        yield forms[rng.integers(len(forms))].format(*rng.choice(logged, 2))
    wrong = []
    for _, *steps in rdp.sample(2_000):
        state = machine.start()
        for t, (action, output, _) in enumerate(steps, 1):
            if (output, 0) not in machine.predict(state, action):
                wrong.append(f"never({' '.join(spelled(steps[:t][-rng.integers(2, 9) :]))})")
                break
            state = machine.step(state, action, output)
        if len(wrong) == PROPERTIES:
            break
    yield from dict.fromkeys(wrong)


def verdicts(name: str, n: int) -> dict[str, Any]:
    machine, log = walked(name, n, 0)
    rdp, counts = langrdp.learn(log), Counter[str]()
    for text in properties(machine, rdp, log):
        verdict = langrdp.verify(rdp, text, log=log)
        truth = "true" if langrdp.verify(machine, text, horizon=STEPS).holds else "false"
        counts.update([truth, f"{truth} {verdict.holds}"])
        counts["accused"] += truth == "true" and verdict.counterexample is not None
    return counts


def page(results: dict[str, dict[str, Any]]) -> str:
    def total(start: str) -> Counter[str]:
        sums = Counter[str]()
        for name, found in results.items():
            if f"{name} ".startswith(f"{start} "):
                sums.update(found | {"runs": 1})
        return sums

    source = Path(__file__).with_suffix(".md.jinja").read_text("utf-8")
    template = jinja2.Template(source, trim_blocks=True, keep_trailing_newline=True)
    return template.render(globals(), total=total, results=results)


def main() -> None:
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    results = {}
    for name, run in [*scoreboard_runs(), *fresh_runs(), *machine_runs()]:
        results[name] = run()
        print(name, results[name], flush=True)
    (ROOT / "docs" / "figures" / "honesty.md").write_text(page(results), "utf-8")


if __name__ == "__main__":
    main()
