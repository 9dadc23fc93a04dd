"""Plug-ins and shell hooks, in Hermes's formats."""
