"""Stored results become tables, plots and a page."""
