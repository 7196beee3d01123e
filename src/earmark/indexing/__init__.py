"""Bringing a library in step with its folders: what has changed, the workers that analyse it, and the report."""
