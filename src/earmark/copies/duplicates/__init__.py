"""Recordings of one library that hold the same recorded sound."""
