"""Looking at images, generating them, and speech."""
