"""Repairs sensor and GPS readings as they stream, and flags every change.

`Cleaner`, `Reading` and the functions in `edge_agent.batch` are the library. Every other module
is internal and may change between releases.
"""

from edge_agent.cleaner import Cleaner, Reading

__all__ = ["Cleaner", "Reading"]
__version__ = "1.1.0"
