"""Keeping what each request changes in files, for `/undo` and `/rollback`."""
