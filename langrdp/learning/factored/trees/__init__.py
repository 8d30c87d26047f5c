"""Grow a decision tree for one column, and count a log at its leaves."""
