"""LEAPP bundles: several models, which are joined into one network."""
