"""What became of each message: one record for each, what users did with it, and daily counts.

It has a lock of its own, and on SQLite a file of its own, so it can delay no lesson. It expires, may have
gaps, and is in no backup.
"""
