"""The data check, scores, curves, explanations and trust layers."""
