"""The versioned JSON file of a model. docs/reference/model-file.md describes it."""
