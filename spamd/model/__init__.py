"""Features to a score and its evidence, and learning. Pure numpy."""
