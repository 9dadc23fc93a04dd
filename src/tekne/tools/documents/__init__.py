"""PDF, Word, PowerPoint and spreadsheet files as text. All of it is slow, so call it in a thread."""
