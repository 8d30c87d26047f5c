"""Judge a finished model on any log."""
