"""The papers' experiments, and the trials that they run."""
