"""Screening of factors, and the transforms between factors and a model's inputs."""
