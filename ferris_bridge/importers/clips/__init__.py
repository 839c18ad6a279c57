"""Motion clips: reading their files, and putting one inside a tracking policy's network."""
