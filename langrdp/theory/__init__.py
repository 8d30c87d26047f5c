"""The paper's formulas, and the exact values that they take on a known world."""

from langrdp.theory.distances import distinguishability
from langrdp.theory.formulas import (
    Formula,
    language_bound,
    language_threshold,
    prefix_threshold,
    sketch_bound,
    sketch_threshold,
)
from langrdp.theory.minimal import MinimalRDP, minimal_rdp

__all__ = [
    "Formula",
    "MinimalRDP",
    "distinguishability",
    "language_bound",
    "language_threshold",
    "minimal_rdp",
    "prefix_threshold",
    "sketch_bound",
    "sketch_threshold",
]
