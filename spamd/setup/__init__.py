"""`spamd setup`: works out the config and the mail servers' changes, and applies them."""
