"""The catalogue and the index files."""
