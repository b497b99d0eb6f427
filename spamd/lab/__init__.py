"""Experiments, and the papers' other classifiers."""
