"""A model shown by its own states, as an automaton that was merged or given is."""
