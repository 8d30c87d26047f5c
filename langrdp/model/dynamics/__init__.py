"""What can follow each state, for any conditionals: listed, drawn, or a step at a time."""
