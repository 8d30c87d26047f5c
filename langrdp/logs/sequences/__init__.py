"""Logs of bare symbols. They are laid out as rows, and then read like any other log."""
