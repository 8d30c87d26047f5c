"""First stage: which steps each one-step pattern matches."""
