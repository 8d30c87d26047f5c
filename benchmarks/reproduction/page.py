"""The page's text. Whatever it claims of the results is worked out from them."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from statistics import mean

import numpy as np
from jinja2 import Environment, StrictUndefined

import langrdp
from benchmarks.measure import machine
from benchmarks.reproduction.experiments import GOOD, HAND_SET, Results
from benchmarks.reproduction.methods import DELTA, METHODS, TESTS

# The poster's table, as states / reward / seconds. Its baseline is FlexFringe.
PUBLISHED = {
    "corridor": ("11 / 1.0 / 0.3", "11 / 1.0 / 0.01", "11 / 1.0 / 0.03"),
    "tmaze": ("104 / 4.0 / 10.1", "18 / 4.0 / 0.26", "29 / 0.0 / 0.11"),
    "cookie": ("116 / 1.0 / 6.05", "91 / 1.0 / 0.08", "220 / 1.0 / 0.36"),
    "cheese": ("1158 / 0.4 / 207.4", "326 / 0.81 / 2.23", "669 / 0.69 / 19.28"),
    "minihall": ("did not finish", "5134 / 0.91 / 23.9", "897 / 0.33 / 25.79"),
}


def render(results: Results) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "count": "{:,}".format,
        "figure": _figure,
        "megabytes": lambda size: f"{size / 1e6:,.1f}",
        "listed": _listed,
    }
    text = Path(__file__).with_name("page.md.jinja").read_text(encoding="utf-8")
    return environment.from_string(text).render(
        **vars(results),
        published={
            world: dict(zip(["sketch", "language", "AALpy"], row, strict=True))
            for world, row in PUBLISHED.items()
        },
        needs={
            world: {method: _needed(curve) for method, curve in curves.items()}
            for world, curves in results.curves.items()
        },
        machine=machine(),
        aalpy=version("aalpy"),
        sketch_error=langrdp.SketchTest().error,
        methods=METHODS,
        tests=TESTS,
        delta=DELTA,
        good=f"{GOOD:.0%}",
        hand=HAND_SET,
    )


def _needed(curve: dict[int, list[float]]) -> str:
    """The size from which the mean return stays good."""
    last_poor = max((size for size, shares in curve.items() if mean(shares) < GOOD), default=0)
    return next((f"{size:,}" for size in curve if size > last_poor), f"over {max(curve):,}")


def _figure(value: float) -> str:
    """Three significant digits."""
    if 0 < abs(value) < 1e-4:
        return f"{value:.1e}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def _listed(names: Iterable[str]) -> str:
    *others, last = list(names) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last
