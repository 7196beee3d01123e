"""Passages that sound like a clip: the index and the cascade of the perceptual-similarity paper."""
