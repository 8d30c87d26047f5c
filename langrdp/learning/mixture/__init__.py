"""Kinds of episode or of subject. docs/method/hidden.md gives the method."""
