"""The model families. Libraries train; a fitted model is plain data."""
