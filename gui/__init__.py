"""The window. It holds no method of its own."""
