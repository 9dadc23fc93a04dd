"""Checkpoints: what each request changed in files, with copies of what they held before.

Before a change, its path or its whole folder is *watched*: a mirror of it is brought up to date in the store. When the
request ends, the differences from the mirror are its checkpoint. A user's own repository is never touched.
"""
