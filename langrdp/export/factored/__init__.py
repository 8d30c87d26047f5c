"""A factored model in words and in a picture: its small memories, and not their product."""
