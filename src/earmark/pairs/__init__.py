"""Comparing pairs of sounds, and training a model on rated pairs. Neither needs a library."""
