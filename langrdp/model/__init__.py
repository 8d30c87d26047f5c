"""A learned RDP: its memory, its predictor, and its file."""
