"""The shell, the files and the to-do list."""
