"""The pattern DSL: from text to values that need no alphabet, and back to text."""
