"""Trials of the `earmark` command on real audio, from the outside. Each prints one line of JSON."""
