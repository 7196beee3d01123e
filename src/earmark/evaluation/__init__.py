"""Precision and recall of the neighbours on labelled audio."""
