"""Unitree's humanoids, which speak `unitree_hg`. All but the messages is the Go2's code."""
