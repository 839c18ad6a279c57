"""The worked example of a camera policy: walk up to a marker, and stop."""
