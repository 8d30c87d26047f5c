"""The best policy among those that can be vouched to satisfy a property."""
