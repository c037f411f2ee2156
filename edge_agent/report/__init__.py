"""A recording's repairs as one web page that needs nothing beside it.

Python writes all the text, and the scripts in `assets` only draw the plots.
"""

from edge_agent.report.page import write_report

__all__ = ["write_report"]
