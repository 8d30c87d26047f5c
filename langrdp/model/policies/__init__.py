"""The one interface of all that acts, and how it is run in any model or world."""
