"""Recordings: files as people save them, carried through the pipeline in constant memory.

A file is read twice. The first pass settles how it is written, and refuses what is ambiguous
before any output exists. The second repairs it.
"""

from edge_agent.files.hints import Hints
from edge_agent.files.recording import Recording
from edge_agent.files.sniff import open_recording

__all__ = ["Hints", "Recording", "open_recording"]
