"""The index on the grid, and everything drawn from it."""
