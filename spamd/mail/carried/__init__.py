"""Reads what a message carries: documents, pictures, invitations, and other formats of mail."""
