"""A home opened, and a chat in it with its workspace, model and tools. It is handed its features."""
