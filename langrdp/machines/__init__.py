"""Automata as other tools have them: read from DOT, and written for AALpy."""
