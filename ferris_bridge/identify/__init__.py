"""Fits a world to recordings."""
