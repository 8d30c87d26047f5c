"""Models and languages in the formats of other tools."""
