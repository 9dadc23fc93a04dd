"""One package for each feature. `runtime/features.py` says what a package may hold; `builtin.py` lists them."""
