"""Reads rasters, vectors and tables as users have them."""
