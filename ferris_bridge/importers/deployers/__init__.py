"""A reader for each deployment program's configuration."""
