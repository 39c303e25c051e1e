"""Summaries and their points as text, JSON Lines, CSV or a web page."""

from opinsum.report.destination import choose_format, write_report
from opinsum.report.separation import check_no_reports, check_not_input

__all__ = ["check_no_reports", "check_not_input", "choose_format", "write_report"]
