"""Bytes to parsed mail to features: the only MIME, HTML and charset code."""
