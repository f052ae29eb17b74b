"""Random numbers that depend on the study's seed and their purpose, never on what was drawn before."""

import zlib

import numpy as np


def random_stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """Return a generator that always gives the same numbers for the same seed and purpose."""
    purpose_codes = [zlib.crc32(str(part).encode()) for part in purpose]
    return np.random.default_rng([seed, *purpose_codes])
