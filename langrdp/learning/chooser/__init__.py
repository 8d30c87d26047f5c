"""`of="actions"`: the usual learners and one of Moore machines, on a recoded log."""
