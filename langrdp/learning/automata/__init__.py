"""The default learner's search for an automaton over whole steps, by merging states."""
