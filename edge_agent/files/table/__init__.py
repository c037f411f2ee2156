"""CSV and its relatives, read so that every cell left alone can be written back byte for byte."""

from edge_agent.files.table.table import Table

__all__ = ["Table"]
