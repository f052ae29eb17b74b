"""Events and non-events, their groups and their splits."""
