"""The study's grid and the factors on it."""
