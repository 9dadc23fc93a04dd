"""HTTP clients, bounded downloads, and which URLs a model may open."""
