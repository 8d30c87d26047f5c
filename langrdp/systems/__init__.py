"""Live systems, which are driven a step at a time."""
