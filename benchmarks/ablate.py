"""Turn each heuristic off in turn, on rows of both scoreboards, and write docs/figures/ablation.md.

    python -m benchmarks.ablate [ROW ...] [--seeds N]

A ROW is the start of a name such as `cheese:300.`, with colons for spaces and a final stop.
It needs the scoreboards in ../shared/judge.
"""

import argparse
import importlib
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

import langrdp
from langrdp import envs

ROOT = Path(__file__).parents[1]
SEARCH, PLANNER = "langrdp.learning.automata.search", "langrdp.planning.plans.pessimism"

# What each heuristic is replaced with.
LEARNING: dict[str, tuple[str, Any]] = {
    "windows as starts": (f"{SEARCH}.LONGEST_WINDOW", 1),
    "growing from the start": (f"{SEARCH}.grow", lambda sample, _: sample.remembering(0)),
    "re-clustering": (f"{SEARCH}.MOST_ROUNDS", 0),
    "redirections": (f"{SEARCH}.redirections", lambda _: iter(())),
    "splits": (f"{SEARCH}.splits", lambda _: iter(())),
    "bits of memory": (f"{SEARCH}.Search._add_bit", lambda _, fit: fit),
    "annealing": (f"{SEARCH}.annealed", lambda *_: ()),
    "the tempered prior": ("langrdp.learning.automata.posterior.TEMPER", 1.0),
    "layers": ("langrdp.learning.automata.learners.Layers.search", lambda *_: None),
}
PLANNING: dict[str, tuple[str, Any]] = {
    "unseen outcomes": (f"{PLANNER}.SURPRISE", 0.0),
    "half a standard error": (f"{PLANNER}.CAUTION", 1e-12),
    "the hedge": (f"{PLANNER}.hedge", lambda *arguments: arguments[-1].plan),
}
GENERATED = {"parity": 100, "key_door": 1_000, "random_rdp": 1_000, "random_maze": 300}

PAGE = """# What each heuristic earns

`make ablate` wrote this page, with
`ABLATE="{selection}"`.
That is {count} of the {total} rows that it knows: those of the two scoreboards that score a
return, and four generated worlds. Each figure is the policy's true return as a share of the best,
averaged over {seeds} seeds. The first line has everything on. Each later line turns one heuristic
off, and gives the change where it is 0.01 or more. Seconds are the processor's, for the whole line.

{table}

With so few seeds a change of a few hundredths can be chance. A blank line shows only that these
rows do not need that heuristic while all the others are on.
"""


class Row(NamedTuple):
    log: Callable[[int], Any]  # from a seed
    share: Callable[[int, Any], float]  # from a seed and a model


def known_rows() -> dict[str, Row]:
    sys.dont_write_bytecode = True
    sys.path.append(str(ROOT.parent / "shared" / "judge"))
    board, outside = map(importlib.import_module, ("scoreboard", "outside"))
    rows = {
        f"{world.name} {n}": Row(
            partial(board.logged, world, n), lambda _, rdp, world=world: board.score(world, rdp)
        )
        for world, n, *_ in board.TARGETS
    }

    def collect(make: Callable[[int], Any], n: int, *_: Any, **options: Any) -> None:
        if not options:
            rows[f"outside {make(0).name} {n}"] = Row(
                lambda seed: langrdp.read_episodes(
                    make(seed).log(n, seed), horizon=make(seed).horizon
                ),
                lambda seed, rdp: make(seed).earned(langrdp.plan(rdp).agent())[0] / make(seed).best,
            )

    with patch.object(outside, "return_row", collect):
        outside.errands()
        outside.noisy()
    for name, n in GENERATED.items():
        world = envs.make(name)
        rows[f"{name} {n}"] = Row(
            partial(world.sample, n),
            lambda _, rdp, world=world: world.evaluate(langrdp.plan(rdp)) / world.optimal_return(),
        )
    return rows


def table(rows: dict[str, Row], seeds: range) -> str:
    log = cache(lambda name, seed: rows[name].log(seed))
    usual = cache(lambda name, seed: langrdp.learn(log(name, seed)))
    lines, full = [["without", *rows, "seconds"], ["---", *["--:"] * (len(rows) + 1)]], None
    for heuristic, (target, stand_in) in {"nothing": ("", None), **LEARNING, **PLANNING}.items():
        model = usual.__wrapped__ if heuristic in LEARNING else usual
        began = time.process_time()
        with patch(target, stand_in) if target else warnings.catch_warnings():
            shares = [mean(row.share(s, model(n, s)) for s in seeds) for n, row in rows.items()]
        cells = [f"{share:.2f}" for share in shares]
        if full:
            changes = (share - base for share, base in zip(shares, full, strict=True))
            cells = [f"{change:+.2f}" if abs(change) >= 0.01 else "" for change in changes]
        full = full or shares
        lines.append([heuristic, *cells, f"{time.process_time() - began:.0f}"])
        print(*lines[-1], sep=" | ", flush=True)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    known = known_rows()
    wanted = tuple(name.replace(":", " ") for name in arguments.rows)
    rows = {name: row for name, row in known.items() if f"{name}.".startswith(wanted)}
    if not rows:
        parser.error(f"no such row. They are: {'; '.join(known)}")
    page = PAGE.format(
        selection=" ".join(sys.argv[1:]),
        count=len(rows),
        total=len(known),
        seeds=arguments.seeds,
        table=table(rows, range(arguments.seeds)),
    )
    (ROOT / "docs" / "figures" / "ablation.md").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
