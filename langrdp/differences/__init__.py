"""Whether two conditions differ. docs/method/evidence.md gives the method."""
