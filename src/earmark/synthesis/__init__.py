"""Typed words as clips, spoken by Piper. Importing this package loads nothing of the extra `say`."""
