"""A certified model, and its file format."""
