"""What the log says of a model beyond its choice. docs/method/evidence.md gives the method."""
