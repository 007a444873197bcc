"""The versions of the software that results depend on."""

import platform
from functools import cache
from importlib.metadata import version

VERSION = "2.0.0"


@cache
def software() -> str:
    """ArrayLab, Python and the numerical libraries, as a phrase."""
    libraries = (f"{name} {version(name)}" for name in ("NumPy", "SciPy", "pandas", "scikit-learn", "PyWavelets"))
    return f"ArrayLab {VERSION} (Python {platform.python_version()}, {', '.join(libraries)})"
