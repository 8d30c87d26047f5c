"""A policy's value, checked against the raw histories in the log."""
