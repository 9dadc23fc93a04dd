"""Importing a Hermes Agent home."""
