"""Tekne's own manual, for the agent to search."""
