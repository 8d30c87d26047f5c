"""A log as integer codes, and the labels that they stand for."""
