"""Strategies for property-based tests with Hypothesis."""

from langrdp.core.errors import import_extra

import_extra("hypothesis", "hypothesis")

from langrdp.strategies.patterns import pattern_texts, traces_in, traces_outside  # noqa: E402

__all__ = ["pattern_texts", "traces_in", "traces_outside"]
