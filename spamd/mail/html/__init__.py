"""Reads HTML as a person sees it in a mail program."""
