"""Finding notes, skills, tools and past messages, by their words and by their meaning."""
