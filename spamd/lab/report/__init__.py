"""Turns the experiments' figures into a page, plots and advice."""
