"""An automaton over whole moves, with a table of what the log did in each of its states."""
