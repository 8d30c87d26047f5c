"""An automaton over whole moves, with a table of the outcomes in each of its states."""
