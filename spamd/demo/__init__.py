"""`spamd demo`: the real daemon, in a temporary folder, on invented mail. No verdict is scripted."""
