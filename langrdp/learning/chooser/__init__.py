"""`of="actions"`: the searches for the action's conditional that no other target has."""
