"""What a postmaster asks and does, for the commands and the console. Nothing here prints."""
