"""The two loops that search over automata, each with a score of the caller's."""
