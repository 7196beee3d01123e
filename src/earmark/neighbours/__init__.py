"""Neighbours: whole recordings that sound alike, found from one short summary of each."""
