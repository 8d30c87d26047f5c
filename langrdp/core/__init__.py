"""Immutable, validated values that every other package shares."""
