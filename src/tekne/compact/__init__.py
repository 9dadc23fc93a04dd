"""Compact mode: how a model of a few billion parameters is prompted, and held to what it really did."""
