"""The likeliest automaton with few states, by local search."""
