"""The search for sums of small effects. docs/method/columns.md gives the method."""
