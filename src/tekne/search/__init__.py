"""Ranking texts by their words."""
