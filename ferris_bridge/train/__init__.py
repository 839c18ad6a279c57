"""Training of a teacher and its student. Needs the extra `train`."""
