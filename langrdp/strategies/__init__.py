"""Strategies for property-based tests with Hypothesis."""

from langrdp.core.errors import import_extra

import_extra("hypothesis", "hypothesis")

from langrdp.strategies.behaviour import action_sequences, model_traces  # noqa: E402
from langrdp.strategies.conformance import (  # noqa: E402
    ConformanceError,
    Coverage,
    LooseModelError,
    check_conformance,
)
from langrdp.strategies.models import episodes, rdps  # noqa: E402
from langrdp.strategies.patterns import pattern_texts, traces_in, traces_outside  # noqa: E402

__all__ = [
    "ConformanceError",
    "Coverage",
    "LooseModelError",
    "action_sequences",
    "check_conformance",
    "episodes",
    "model_traces",
    "pattern_texts",
    "rdps",
    "traces_in",
    "traces_outside",
]
