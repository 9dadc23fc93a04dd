"""A chat and other pages, over the same functions as the commands. Nothing is loaded from outside."""
