"""Reading bags of ROS 2 and ROS 1, Unitree's topics included."""
