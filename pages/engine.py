"""All that the pages use of the engine, which is `engine` in a checkout and `arraylab.engine` once installed.

Importing it from here, by whichever name the pages themselves were loaded, keeps one copy in the running program.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING or __package__ == "pages":
    from engine import *
    from engine.analysis.toolkit import *
else:
    from ..engine import *
    from ..engine.analysis.toolkit import *
