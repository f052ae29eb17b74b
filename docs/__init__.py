"""The manual. It ships with the app, which shows it on F1."""
