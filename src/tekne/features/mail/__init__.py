"""Email: reading and writing it, and the toolset for the user's own mailbox."""
