"""The T-maze figure and the learning curves."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from benchmarks.reproduction.experiments import GOOD, Results

# Okabe and Ito's colours. Marks differ in size too, so that equal values stay visible.
STYLES = {
    "prefix": {"color": "#E69F00", "marker": "s", "markersize": 9},
    "sketch": {"color": "#CC79A7", "marker": "D", "markersize": 5},
    "language": {"color": "#0072B2", "marker": "o", "markersize": 7},
    "learn": {"color": "#009E73", "marker": "^", "markersize": 6},
    "AALpy": {"color": "#555555", "marker": "x", "markersize": 6},
}
GUIDE = {"color": "black", "linestyle": ":", "linewidth": 1}


def tmaze(results: Results) -> Figure:
    figure = Figure(figsize=(10, 7.5), dpi=110, layout="constrained")
    (seconds, states), (needs, mu0) = figure.subplots(2, 2)
    scale, exact = results.scale, results.tmaze_exact
    for method, cells in results.tmaze.items():
        _line(seconds, method, {length: cell.seconds for length, cell in cells.items()})
        _line(states, method, {length: cell.states for length, cell in cells.items()})
        _line(needs, method, results.tmaze_needs[method])
    states.plot(list(exact), [e.states for e in exact.values()], label="minimal RDP", **GUIDE)
    _line(mu0, "prefix", {length: e.prefix_mu0 for length, e in exact.items()})
    _line(mu0, "language", {length: e.language_mu0 for length, e in exact.items()})
    for axes, title in [
        (seconds, f"Seconds to learn from {scale.tmaze_episodes:,} episodes"),
        (states, f"States learned from {scale.tmaze_episodes:,} episodes"),
        (
            needs,
            f"Episodes needed for {GOOD:.0%} of the optimum\n(a line ends where no log was enough)",
        ),
        (mu0, "Exact distinguishability μ₀"),
    ]:
        axes.set(title=title, xlabel="corridor length", xscale="log", yscale="log")
        axes.set_xticks(scale.lengths, map(str, scale.lengths))
        axes.set_xlim(scale.lengths[0] / 1.15, scale.lengths[-1] * 1.15)
        _tidy(axes)
    for axes in (seconds, states, needs):
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    figure.legend(*states.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def curves(results: Results) -> Figure:
    figure = Figure(figsize=(12, 7), dpi=100, layout="constrained")
    *panels, spare = figure.subplots(2, 3, sharey=True).flat
    for axes, (world, by_method) in zip(panels, results.curves.items(), strict=True):
        for method, curve in by_method.items():
            shares = np.array(list(curve.values()))
            _line(axes, method, dict(zip(curve, shares.mean(axis=1), strict=True)))
            band = shares.min(axis=1), shares.max(axis=1)
            axes.fill_between(list(curve), *band, color=STYLES[method]["color"], alpha=0.12, lw=0)
        axes.axhline(GOOD, label=f"{GOOD:.0%} of the optimum", **GUIDE)
        axes.set(title=world, xlabel="episodes", xscale="log")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        _tidy(axes)
    for axes in panels[::3]:
        axes.set_ylabel("exact return / optimal return")
    spare.axis("off")
    spare.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    return figure


def _line(axes: Axes, method: str, points: Mapping[int, float]) -> None:
    axes.plot(list(points), list(points.values()), label=method, fillstyle="none", **STYLES[method])


def _tidy(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_formatter(NullFormatter())
