"""What a policy is to learn: data, and functions of one robot's state. No learning method."""
