"""What the evidence says beyond the choice of a model. docs/method/evidence.md gives the method."""
