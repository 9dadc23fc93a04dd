"""One module for each section. Each lists its addresses in `ROUTES`."""
