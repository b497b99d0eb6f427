"""The one path from a message's bytes to a decision. It does no I/O."""
