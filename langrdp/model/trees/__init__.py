"""A conditional that is a decision tree over the memory and the row's earlier columns."""
