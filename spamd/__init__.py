"""A spam filter daemon that learns from the mail that users move into and out of Junk."""

from spamd import kernels as kernels  # It refuses a stale build, before any compiled module runs.
