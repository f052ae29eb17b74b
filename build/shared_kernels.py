"""Runs first in the frozen Windows app.

numba ties compiled kernels to the hash of `sys.executable`, so the two programs would discard each other's.
"""

import sys
from pathlib import Path

sys.executable = str(Path(sys.executable).with_name("versant.exe"))
