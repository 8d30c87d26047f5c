"""A product of small memories, with a decision tree for each column."""
