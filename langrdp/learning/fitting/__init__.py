"""What every search needs to turn its states into a model: counts, endings and offered actions."""
