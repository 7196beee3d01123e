"""A module of routes for each subject."""
