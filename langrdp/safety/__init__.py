"""The best policy among those that the log shows to satisfy a property."""
