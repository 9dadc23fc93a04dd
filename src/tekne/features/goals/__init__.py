"""Work that goes on by itself: a goal until its check passes, and a heartbeat at intervals."""
