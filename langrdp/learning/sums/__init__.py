"""The search for sums of small effects. docs/method/sums.md gives the method."""
