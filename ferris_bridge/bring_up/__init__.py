"""From the box to the first steps: checks and trials of a robot before a policy drives it."""
