"""Summaries as text, JSON Lines, CSV or a web page."""

from opinsum.report.destination import check_not_input, choose_format, write_report

__all__ = ["check_not_input", "choose_format", "write_report"]
