"""SpamAssassin's protocol."""
