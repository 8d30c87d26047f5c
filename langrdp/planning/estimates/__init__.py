"""A policy's estimated value, with its interval and its warning."""
