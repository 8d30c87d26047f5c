"""Memories written in the DSL, compiled to run side by side."""
