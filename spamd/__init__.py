"""A spam filter daemon that learns from the mail that users move into and out of Junk."""
