"""One MDP, one product with an automaton, and one Bellman backup, under every kind of query."""
