# For this package beside Nav2, twist_mux and robot_localization, which read their own sections:
#   ros2 launch ferris_bridge ferris.launch.py robot:=go2 params_file:=navigation.yaml
shield:
  ros__parameters:
    base_frame: base_link
    publish_odom_tf: false  # the filter below publishes it

#   ros2 run robot_localization ekf_node --ros-args --params-file navigation.yaml
ekf_filter_node:
  ros__parameters:
    frequency: 50.0
    odom_frame: odom
    base_link_frame: base_link
    world_frame: odom
    # Each row has x, y, z, of: position, angle, velocity, angular velocity, acceleration.
    # The legs' position is only the sum of their velocity, so that is all that is taken.
    odom0: odom
    odom0_config: [false, false, false,
                   false, false, false,
                   true,  true,  true,
                   false, false, false,
                   false, false, false]
    # Each footfall shakes the accelerometer, and the IMU's heading drifts.
    imu0: imu/data
    imu0_config: [false, false, false,
                  true,  true,  false,
                  false, false, false,
                  true,  true,  true,
                  false, false, false]

#   ros2 run twist_mux twist_mux --ros-args --params-file navigation.yaml -r cmd_vel_out:=cmd_vel
# The gamepad, the keyboard and the dashboard go past it, and outrank it.
# Once one of them has, call `walk` to let navigation drive again.
twist_mux:
  ros__parameters:
    topics:
      navigation: {topic: cmd_vel_navigation, timeout: 0.3, priority: 10}
      remote: {topic: cmd_vel_remote, timeout: 0.3, priority: 50}
