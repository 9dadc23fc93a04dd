"""Finding, checking and installing the skills that others publish."""
