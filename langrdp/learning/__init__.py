"""The learners: AdaCT-H as published, and `learn`, which needs far less data."""
