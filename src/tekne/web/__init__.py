"""A local web page over the same functions as the commands. It runs no script and loads nothing from outside."""
