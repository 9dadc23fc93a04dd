"""HTTP clients, bounded downloads, and which addresses a model may open."""
