"""Models of whoever chose the actions. docs/reference/behaviour.md describes them."""
