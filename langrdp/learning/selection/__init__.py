"""Choose among the portfolio's models by how they predict steps that they never saw."""
