"""A model of choices: each state with its chances, and what leads from one to another."""
