"""What tells suffixes apart: their languages, their prefixes, and their answers to questions."""
