"""A Regular Decision Process: a memory, and a conditional for each target."""
