"""Searching and reading the web, and the browser."""
