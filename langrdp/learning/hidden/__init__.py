"""The hidden-state learner. docs/method/hidden.md gives the method."""
