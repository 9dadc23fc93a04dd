"""Work that goes on beside a conversation, and reports back to it."""
