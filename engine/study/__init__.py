"""The settings, the study file and the presets."""
