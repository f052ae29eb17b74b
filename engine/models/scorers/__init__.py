"""Fitted models as plain data. Each maps inputs by cells to a raw score that is 0 at even odds."""
