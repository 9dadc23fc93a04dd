"""What the model is told of the project that it works in."""
