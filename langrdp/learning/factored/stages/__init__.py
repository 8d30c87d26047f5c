"""Search for automata that stay put except on a few events."""
