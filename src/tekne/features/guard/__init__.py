"""Masking secrets and noticing prompt injection."""
