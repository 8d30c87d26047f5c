"""The paper's thresholds. Each is √(radius / n), where n is the smaller of the two samples."""

from math import log


def prefix_radius(delta: float, aro: int, remaining: int) -> float:
    """2 ln(8 (ARO)^(H−t) / δ), taken in logs because the power overflows."""
    return 2 * (log(8 / delta) + remaining * log(aro))


def sketch_radius(delta: float, aro: int, remaining: int) -> float:
    """8 ln(4 (ARO)^(H−t) / δ), of Theorem 1."""
    return 8 * (log(4 / delta) + remaining * log(aro))


def language_radius(delta: float, n_languages: int) -> float:
    """2 ln(2 #X / δ), of Theorem 2."""
    return 2 * log(2 * n_languages / delta)
