"""The checks of `spamd doctor`."""
