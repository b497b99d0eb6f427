"""The papers' other classifiers."""
