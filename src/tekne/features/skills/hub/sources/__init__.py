"""One module for each place that skills come from."""
