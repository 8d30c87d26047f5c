"""Check a property of a learned model, allowing for its log's size, and compare two models."""
