"""Compact mode: how a small model is prompted and checked."""
