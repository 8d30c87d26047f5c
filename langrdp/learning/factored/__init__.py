"""The search for small memories, and for a decision tree over them for each column."""
