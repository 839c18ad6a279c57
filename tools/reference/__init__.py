"""Writes docs/reference from the descriptions in the code."""
