"""From a chunk of raw cells to rows: the role of each column, and the meaning of each cell."""
