"""MIT-mode actuators on CAN buses."""
