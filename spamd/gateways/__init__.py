"""Thin shells round one scoring path: milter, SMTP and LMTP, spamc."""
