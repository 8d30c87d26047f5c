"""A policy in the other models that its log cannot rule out."""
