"""What Tekne remembers: notes, past conversations, and hypotheses about its user."""
