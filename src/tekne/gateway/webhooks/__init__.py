"""Webhooks: a signed request from a service becomes a run, or a message."""
