"""Watches users' folders and reports how mail moves."""
