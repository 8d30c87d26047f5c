"""The plans themselves: a pessimistic table of actions, or a search from each state."""
