"""The gateway as the rest of Tekne sees it. The gateway itself is a front end."""
