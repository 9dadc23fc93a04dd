"""Who may use this home, and what each of them may do."""
