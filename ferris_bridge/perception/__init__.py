"""From cameras to what a policy reads: frames, the elevation map, and views. It has no ROS."""
