"""The other tools. Each gives its results as `earmark search --json` would, so that one judge scores all."""
