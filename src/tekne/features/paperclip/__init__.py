"""Working as an employee in Paperclip."""
