"""Measures the filter on labelled mail, and on the site's own lessons."""
