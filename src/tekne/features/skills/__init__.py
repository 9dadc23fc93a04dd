"""The skill library, its revisions and the hub."""
