"""Drivers for real robots, and an emulator for each."""
