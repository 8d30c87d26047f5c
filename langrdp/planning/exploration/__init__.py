"""A policy for collecting the episodes that a model most needs."""
