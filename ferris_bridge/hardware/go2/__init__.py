"""A Unitree Go2, over CycloneDDS."""
