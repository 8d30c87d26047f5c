"""A sum of weights as people in the field show one: a sentence, a table and a plot."""
