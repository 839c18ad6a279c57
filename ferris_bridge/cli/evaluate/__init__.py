"""`ferris eval`: the closed loop without ROS, with comparisons and sweeps."""
