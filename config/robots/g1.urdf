<?xml version="1.0"?>
<robot name="g1">
  <!-- Made from the MJCF by `ferris urdf`. -->
  <link name="pelvis">
    <inertial>
      <origin xyz="0 0 -0.076" rpy="0 0 0" />
      <mass value="3.814" />
      <inertia ixx="0.0106" ixy="0" ixz="2.1e-06" iyy="0.00931" iyz="0" izz="0.00792" />
    </inertial>
    <visual>
      <origin xyz="0 0 -0.075" rpy="1.570796 0 0" />
      <geometry>
        <cylinder radius="0.065" length="0.07" />
      </geometry>
      <material name="colour_0">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0 0 -0.075" rpy="1.570796 0 0" />
      <geometry>
        <cylinder radius="0.065" length="0.07" />
      </geometry>
    </collision>
  </link>
  <link name="left_hip_pitch_link">
    <inertial>
      <origin xyz="0.0027 0.0478 -0.0261" rpy="0 0 0" />
      <mass value="1.35" />
      <inertia ixx="0.00181" ixy="3.68e-05" ixz="-3.44e-05" iyy="0.00142" iyz="0.000171" izz="0.00128" />
    </inertial>
    <visual>
      <origin xyz="0 0.035 -0.015" rpy="0.7853982 0 0" />
      <geometry>
        <cylinder radius="0.045" length="0.04242641" />
      </geometry>
      <material name="colour_1">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
  </link>
  <joint name="left_hip_pitch_joint" type="revolute">
    <parent link="pelvis" />
    <child link="left_hip_pitch_link" />
    <origin xyz="0 0.06445 -0.1027" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-2.5307" upper="2.8798" effort="88" velocity="32" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_hip_roll_link">
    <inertial>
      <origin xyz="0.0298 -0.001 -0.0879" rpy="0 0 0" />
      <mass value="1.52" />
      <inertia ixx="0.00238" ixy="-3.8e-06" ixz="-0.000391" iyy="0.00241" iyz="1.84e-05" izz="0.00166" />
    </inertial>
    <visual>
      <origin xyz="0.025 0 -0.05" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.055" length="0.08" />
      </geometry>
      <material name="colour_2">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.025 0 -0.05" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.055" length="0.08" />
      </geometry>
    </collision>
  </link>
  <joint name="left_hip_roll_joint" type="revolute">
    <parent link="left_hip_pitch_link" />
    <child link="left_hip_roll_link" />
    <origin xyz="0 0.052 -0.03046" rpy="0 -0.1749 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.5236" upper="2.9671" effort="139" velocity="20" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_hip_yaw_link">
    <inertial>
      <origin xyz="-0.0577 -0.011 -0.1508" rpy="0 0 0" />
      <mass value="1.702" />
      <inertia ixx="0.00578" ixy="-0.000541" ixz="-0.00239" iyy="0.00761" iyz="-0.000707" izz="0.00315" />
    </inertial>
    <visual>
      <origin xyz="-0.0375 0 -0.0925" rpy="0 0.4214192 0" />
      <geometry>
        <cylinder radius="0.05" length="0.1589025" />
      </geometry>
      <material name="colour_3">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="-0.0375 0 -0.0925" rpy="0 0.4214192 0" />
      <geometry>
        <cylinder radius="0.05" length="0.1589025" />
      </geometry>
    </collision>
  </link>
  <joint name="left_hip_yaw_joint" type="revolute">
    <parent link="left_hip_roll_link" />
    <child link="left_hip_yaw_link" />
    <origin xyz="0.025 0 -0.12412" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.7576" upper="2.7576" effort="88" velocity="32" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_knee_link">
    <inertial>
      <origin xyz="0.0055 0.004 -0.1207" rpy="0 0 0" />
      <mass value="1.932" />
      <inertia ixx="0.0113" ixy="4.82e-05" ixz="-4.49e-05" iyy="0.0113" iyz="-0.000715" izz="0.00152" />
    </inertial>
    <visual>
      <origin xyz="0.005 0 -0.135" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.038" length="0.23" />
      </geometry>
      <material name="colour_4">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.005 0 -0.135" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.038" length="0.23" />
      </geometry>
    </collision>
  </link>
  <joint name="left_knee_joint" type="revolute">
    <parent link="left_hip_yaw_link" />
    <child link="left_knee_link" />
    <origin xyz="-0.07827 0.00215 -0.17734" rpy="0 0.1749 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.0873" upper="2.8798" effort="139" velocity="20" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_ankle_pitch_link">
    <inertial>
      <origin xyz="-0.0073 0 0.0111" rpy="0 0 0" />
      <mass value="0.074" />
      <inertia ixx="8.4e-06" ixy="0" ixz="-2.9e-06" iyy="1.89e-05" iyz="0" izz="1.26e-05" />
    </inertial>
  </link>
  <joint name="left_ankle_pitch_joint" type="revolute">
    <parent link="left_knee_link" />
    <child link="left_ankle_pitch_link" />
    <origin xyz="0 -9e-05 -0.30001" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.8727" upper="0.5236" effort="35" velocity="30" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_ankle_roll_link">
    <inertial>
      <origin xyz="0.0265 0 -0.0164" rpy="0 0 0" />
      <mass value="0.608" />
      <inertia ixx="0.000223" ixy="0" ixz="8.91e-05" iyy="0.00162" iyz="0" izz="0.00167" />
    </inertial>
    <visual>
      <origin xyz="0.0375 0 -0.015" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.02" length="0.165" />
      </geometry>
      <material name="colour_5">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0375 0 -0.015" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.02" length="0.165" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0.1 0 -0.025" rpy="1.570796 0 0" />
      <geometry>
        <cylinder radius="0.01" length="0.052" />
      </geometry>
      <material name="colour_6">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.1 0 -0.025" rpy="1.570796 0 0" />
      <geometry>
        <cylinder radius="0.01" length="0.052" />
      </geometry>
    </collision>
  </link>
  <joint name="left_ankle_roll_joint" type="revolute">
    <parent link="left_ankle_pitch_link" />
    <child link="left_ankle_roll_link" />
    <origin xyz="0 0 -0.01756" rpy="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.2618" upper="0.2618" effort="35" velocity="30" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_hip_pitch_link">
    <inertial>
      <origin xyz="0.0027 -0.0478 -0.0261" rpy="0 0 0" />
      <mass value="1.35" />
      <inertia ixx="0.00181" ixy="-3.68e-05" ixz="-3.44e-05" iyy="0.00142" iyz="-0.000171" izz="0.00128" />
    </inertial>
    <visual>
      <origin xyz="0 -0.035 -0.015" rpy="-0.7853982 0 0" />
      <geometry>
        <cylinder radius="0.045" length="0.04242641" />
      </geometry>
      <material name="colour_7">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
  </link>
  <joint name="right_hip_pitch_joint" type="revolute">
    <parent link="pelvis" />
    <child link="right_hip_pitch_link" />
    <origin xyz="0 -0.06445 -0.1027" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-2.5307" upper="2.8798" effort="88" velocity="32" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_hip_roll_link">
    <inertial>
      <origin xyz="0.0298 0.001 -0.0879" rpy="0 0 0" />
      <mass value="1.52" />
      <inertia ixx="0.00238" ixy="3.8e-06" ixz="-0.000391" iyy="0.00241" iyz="-1.84e-05" izz="0.00166" />
    </inertial>
    <visual>
      <origin xyz="0.025 0 -0.05" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.055" length="0.08" />
      </geometry>
      <material name="colour_8">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.025 0 -0.05" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.055" length="0.08" />
      </geometry>
    </collision>
  </link>
  <joint name="right_hip_roll_joint" type="revolute">
    <parent link="right_hip_pitch_link" />
    <child link="right_hip_roll_link" />
    <origin xyz="0 -0.052 -0.03046" rpy="0 -0.1749 0" />
    <axis xyz="1 0 0" />
    <limit lower="-2.9671" upper="0.5236" effort="139" velocity="20" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_hip_yaw_link">
    <inertial>
      <origin xyz="-0.0577 0.011 -0.1508" rpy="0 0 0" />
      <mass value="1.702" />
      <inertia ixx="0.00578" ixy="0.000541" ixz="-0.00239" iyy="0.00761" iyz="0.000707" izz="0.00315" />
    </inertial>
    <visual>
      <origin xyz="-0.0375 0 -0.0925" rpy="0 0.4214192 0" />
      <geometry>
        <cylinder radius="0.05" length="0.1589025" />
      </geometry>
      <material name="colour_9">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="-0.0375 0 -0.0925" rpy="0 0.4214192 0" />
      <geometry>
        <cylinder radius="0.05" length="0.1589025" />
      </geometry>
    </collision>
  </link>
  <joint name="right_hip_yaw_joint" type="revolute">
    <parent link="right_hip_roll_link" />
    <child link="right_hip_yaw_link" />
    <origin xyz="0.025 0 -0.12412" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.7576" upper="2.7576" effort="88" velocity="32" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_knee_link">
    <inertial>
      <origin xyz="0.0055 -0.004 -0.1207" rpy="0 0 0" />
      <mass value="1.932" />
      <inertia ixx="0.0113" ixy="-4.82e-05" ixz="4.49e-05" iyy="0.0113" iyz="0.000715" izz="0.00152" />
    </inertial>
    <visual>
      <origin xyz="0.005 0 -0.135" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.038" length="0.23" />
      </geometry>
      <material name="colour_10">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.005 0 -0.135" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.038" length="0.23" />
      </geometry>
    </collision>
  </link>
  <joint name="right_knee_joint" type="revolute">
    <parent link="right_hip_yaw_link" />
    <child link="right_knee_link" />
    <origin xyz="-0.07827 -0.00215 -0.17734" rpy="0 0.1749 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.0873" upper="2.8798" effort="139" velocity="20" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_ankle_pitch_link">
    <inertial>
      <origin xyz="-0.0073 0 0.0111" rpy="0 0 0" />
      <mass value="0.074" />
      <inertia ixx="8.4e-06" ixy="0" ixz="-2.9e-06" iyy="1.89e-05" iyz="0" izz="1.26e-05" />
    </inertial>
  </link>
  <joint name="right_ankle_pitch_joint" type="revolute">
    <parent link="right_knee_link" />
    <child link="right_ankle_pitch_link" />
    <origin xyz="0 9e-05 -0.30001" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.8727" upper="0.5236" effort="35" velocity="30" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_ankle_roll_link">
    <inertial>
      <origin xyz="0.0265 0 -0.0164" rpy="0 0 0" />
      <mass value="0.608" />
      <inertia ixx="0.000223" ixy="0" ixz="8.91e-05" iyy="0.00162" iyz="0" izz="0.00167" />
    </inertial>
    <visual>
      <origin xyz="0.0375 0 -0.015" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.02" length="0.165" />
      </geometry>
      <material name="colour_11">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0375 0 -0.015" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.02" length="0.165" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0.1 0 -0.025" rpy="1.570796 0 0" />
      <geometry>
        <cylinder radius="0.01" length="0.052" />
      </geometry>
      <material name="colour_12">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.1 0 -0.025" rpy="1.570796 0 0" />
      <geometry>
        <cylinder radius="0.01" length="0.052" />
      </geometry>
    </collision>
  </link>
  <joint name="right_ankle_roll_joint" type="revolute">
    <parent link="right_ankle_pitch_link" />
    <child link="right_ankle_roll_link" />
    <origin xyz="0 0 -0.01756" rpy="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.2618" upper="0.2618" effort="35" velocity="30" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="waist_yaw_link">
    <inertial>
      <origin xyz="0.0035 0.0002 0.018" rpy="0 0 0" />
      <mass value="0.214" />
      <inertia ixx="0.000107" ixy="2.7e-06" ixz="-7.63e-06" iyy="0.000104" iyz="0" izz="0.000162" />
    </inertial>
  </link>
  <joint name="waist_yaw_joint" type="revolute">
    <parent link="pelvis" />
    <child link="waist_yaw_link" />
    <origin xyz="0 0 0" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.618" upper="2.618" effort="88" velocity="32" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="waist_roll_link">
    <inertial>
      <origin xyz="0 0 0" rpy="0 0 0" />
      <mass value="0.086" />
      <inertia ixx="7.08e-06" ixy="0" ixz="0" iyy="6.34e-06" iyz="0" izz="8.24e-06" />
    </inertial>
  </link>
  <joint name="waist_roll_joint" type="revolute">
    <parent link="waist_yaw_link" />
    <child link="waist_roll_link" />
    <origin xyz="-0.00396 0 0.044" rpy="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-0.52" upper="0.52" effort="35" velocity="30" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="torso_link">
    <inertial>
      <origin xyz="0.002 0.0003 0.1846" rpy="0 0 0" />
      <mass value="7.817" />
      <inertia ixx="0.122" ixy="3.11e-05" ixz="-0.00374" iyy="0.11" iyz="-1.54e-05" izz="0.0275" />
    </inertial>
    <visual>
      <origin xyz="0.005 0 0.155" rpy="3.141593 0 0" />
      <geometry>
        <cylinder radius="0.085" length="0.13" />
      </geometry>
      <material name="colour_13">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.005 0 0.155" rpy="3.141593 0 0" />
      <geometry>
        <cylinder radius="0.085" length="0.13" />
      </geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0.24" rpy="1.570796 0 0" />
      <geometry>
        <cylinder radius="0.05" length="0.16" />
      </geometry>
      <material name="colour_14">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <visual>
      <origin xyz="0.01 0 0.405" rpy="3.141593 0 0" />
      <geometry>
        <cylinder radius="0.06" length="0.03" />
      </geometry>
      <material name="colour_15">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.01 0 0.405" rpy="3.141593 0 0" />
      <geometry>
        <cylinder radius="0.06" length="0.03" />
      </geometry>
    </collision>
  </link>
  <joint name="waist_pitch_joint" type="revolute">
    <parent link="waist_roll_link" />
    <child link="torso_link" />
    <origin xyz="0 0 0" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-0.52" upper="0.52" effort="35" velocity="30" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_shoulder_pitch_link">
    <inertial>
      <origin xyz="0 0.0359 -0.0116" rpy="0 0 0" />
      <mass value="0.718" />
      <inertia ixx="0.000429" ixy="-9.2e-06" ixz="6.4e-06" iyy="0.000453" iyz="2.26e-05" izz="0.000423" />
    </inertial>
  </link>
  <joint name="left_shoulder_pitch_joint" type="revolute">
    <parent link="torso_link" />
    <child link="left_shoulder_pitch_link" />
    <origin xyz="0.00396 0.10022 0.24778" rpy="0.2793 0.0001 -0.0002" />
    <axis xyz="0 1 0" />
    <limit lower="-3.0892" upper="2.6704" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_shoulder_roll_link">
    <inertial>
      <origin xyz="-0.0002 0.0073 -0.0632" rpy="0 0 0" />
      <mass value="0.643" />
      <inertia ixx="0.000618" ixy="-1e-06" ixz="8.7e-06" iyy="0.000691" iyz="-5.3e-06" izz="0.000389" />
    </inertial>
    <visual>
      <origin xyz="0 0.0055 -0.04" rpy="0.01249935 0 0" />
      <geometry>
        <cylinder radius="0.036" length="0.08000625" />
      </geometry>
      <material name="colour_16">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0 0.0055 -0.04" rpy="0.01249935 0 0" />
      <geometry>
        <cylinder radius="0.036" length="0.08000625" />
      </geometry>
    </collision>
  </link>
  <joint name="left_shoulder_roll_joint" type="revolute">
    <parent link="left_shoulder_pitch_link" />
    <child link="left_shoulder_roll_link" />
    <origin xyz="0 0.038 -0.01383" rpy="-0.2792 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-1.5882" upper="2.2515" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_shoulder_yaw_link">
    <inertial>
      <origin xyz="0.0108 -0.0029 -0.072" rpy="0 0 0" />
      <mass value="0.734" />
      <inertia ixx="0.000999" ixy="7.9e-06" ixz="0.000141" iyy="0.00106" iyz="-2.86e-05" izz="0.000435" />
    </inertial>
    <visual>
      <origin xyz="0.006 0 -0.04" rpy="0 -0.1488899 0" />
      <geometry>
        <cylinder radius="0.033" length="0.08089499" />
      </geometry>
      <material name="colour_17">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.006 0 -0.04" rpy="0 -0.1488899 0" />
      <geometry>
        <cylinder radius="0.033" length="0.08089499" />
      </geometry>
    </collision>
  </link>
  <joint name="left_shoulder_yaw_joint" type="revolute">
    <parent link="left_shoulder_roll_link" />
    <child link="left_shoulder_yaw_link" />
    <origin xyz="0 0.00624 -0.1032" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.618" upper="2.618" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_elbow_link">
    <inertial>
      <origin xyz="0.065 0.0045 -0.0101" rpy="0 0 0" />
      <mass value="0.6" />
      <inertia ixx="0.000289" ixy="6.53e-05" ixz="1.72e-05" iyy="0.000415" iyz="-5.6e-06" izz="0.00042" />
    </inertial>
    <visual>
      <origin xyz="0.065 0 -0.01" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.031" length="0.13" />
      </geometry>
      <material name="colour_18">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.065 0 -0.01" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.031" length="0.13" />
      </geometry>
    </collision>
  </link>
  <joint name="left_elbow_joint" type="revolute">
    <parent link="left_shoulder_yaw_link" />
    <child link="left_elbow_link" />
    <origin xyz="0.01578 0 -0.08052" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-1.0472" upper="2.0944" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_wrist_roll_link">
    <inertial>
      <origin xyz="0.0171 0.0005 0" rpy="0 0 0" />
      <mass value="0.085" />
      <inertia ixx="4.82e-05" ixy="-4.25e-06" ixz="0" iyy="3.72e-05" iyz="0" izz="5.48e-05" />
    </inertial>
  </link>
  <joint name="left_wrist_roll_joint" type="revolute">
    <parent link="left_elbow_link" />
    <child link="left_wrist_roll_link" />
    <origin xyz="0.1 0.00189 -0.01" rpy="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-1.9722" upper="1.9722" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_wrist_pitch_link">
    <inertial>
      <origin xyz="0.023 -0.0011 -0.0011" rpy="0 0 0" />
      <mass value="0.484" />
      <inertia ixx="0.000166" ixy="-1.23e-05" ixz="1.23e-05" iyy="0.00043" iyz="8.14e-07" izz="0.00043" />
    </inertial>
    <visual>
      <origin xyz="0.02 0 0" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.028" length="0.04" />
      </geometry>
      <material name="colour_19">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
  </link>
  <joint name="left_wrist_pitch_joint" type="revolute">
    <parent link="left_wrist_roll_link" />
    <child link="left_wrist_pitch_link" />
    <origin xyz="0.038 0 0" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-1.6144" upper="1.6144" effort="5" velocity="22" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="left_wrist_yaw_link">
    <inertial>
      <origin xyz="0.0708 0.0002 0.0016" rpy="0 0 0" />
      <mass value="0.255" />
      <inertia ixx="0.00015" ixy="3.76e-05" ixz="-2.95e-06" iyy="0.000643" iyz="3.78e-06" izz="0.00056" />
    </inertial>
    <visual>
      <origin xyz="0.0975 -0.005 0" rpy="-1.570796 -1.465919 1.465919" />
      <geometry>
        <cylinder radius="0.03" length="0.09552487" />
      </geometry>
      <material name="colour_20">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0975 -0.005 0" rpy="-1.570796 -1.465919 1.465919" />
      <geometry>
        <cylinder radius="0.03" length="0.09552487" />
      </geometry>
    </collision>
  </link>
  <joint name="left_wrist_yaw_joint" type="revolute">
    <parent link="left_wrist_pitch_link" />
    <child link="left_wrist_yaw_link" />
    <origin xyz="0.046 0 0" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-1.6144" upper="1.6144" effort="5" velocity="22" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_shoulder_pitch_link">
    <inertial>
      <origin xyz="0 -0.0359 -0.0116" rpy="0 0 0" />
      <mass value="0.718" />
      <inertia ixx="0.000429" ixy="9.2e-06" ixz="6.4e-06" iyy="0.000453" iyz="-2.26e-05" izz="0.000423" />
    </inertial>
  </link>
  <joint name="right_shoulder_pitch_joint" type="revolute">
    <parent link="torso_link" />
    <child link="right_shoulder_pitch_link" />
    <origin xyz="0.00396 -0.10021 0.24778" rpy="-0.2793 0.0001 0.0002" />
    <axis xyz="0 1 0" />
    <limit lower="-3.0892" upper="2.6704" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_shoulder_roll_link">
    <inertial>
      <origin xyz="-0.0002 -0.0073 -0.0632" rpy="0 0 0" />
      <mass value="0.643" />
      <inertia ixx="0.000618" ixy="1e-06" ixz="8.7e-06" iyy="0.000691" iyz="5.3e-06" izz="0.000389" />
    </inertial>
    <visual>
      <origin xyz="0 -0.0055 -0.04" rpy="-0.01249935 0 0" />
      <geometry>
        <cylinder radius="0.036" length="0.08000625" />
      </geometry>
      <material name="colour_21">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0 -0.0055 -0.04" rpy="-0.01249935 0 0" />
      <geometry>
        <cylinder radius="0.036" length="0.08000625" />
      </geometry>
    </collision>
  </link>
  <joint name="right_shoulder_roll_joint" type="revolute">
    <parent link="right_shoulder_pitch_link" />
    <child link="right_shoulder_roll_link" />
    <origin xyz="0 -0.038 -0.01383" rpy="0.2792 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-2.2515" upper="1.5882" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_shoulder_yaw_link">
    <inertial>
      <origin xyz="0.0108 0.0029 -0.072" rpy="0 0 0" />
      <mass value="0.734" />
      <inertia ixx="0.000999" ixy="-7.9e-06" ixz="0.000141" iyy="0.00106" iyz="2.86e-05" izz="0.000435" />
    </inertial>
    <visual>
      <origin xyz="0.006 0 -0.04" rpy="0 -0.1488899 0" />
      <geometry>
        <cylinder radius="0.033" length="0.08089499" />
      </geometry>
      <material name="colour_22">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.006 0 -0.04" rpy="0 -0.1488899 0" />
      <geometry>
        <cylinder radius="0.033" length="0.08089499" />
      </geometry>
    </collision>
  </link>
  <joint name="right_shoulder_yaw_joint" type="revolute">
    <parent link="right_shoulder_roll_link" />
    <child link="right_shoulder_yaw_link" />
    <origin xyz="0 -0.00624 -0.1032" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.618" upper="2.618" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_elbow_link">
    <inertial>
      <origin xyz="0.065 -0.0045 -0.0101" rpy="0 0 0" />
      <mass value="0.6" />
      <inertia ixx="0.000289" ixy="-6.53e-05" ixz="1.72e-05" iyy="0.000415" iyz="5.6e-06" izz="0.00042" />
    </inertial>
    <visual>
      <origin xyz="0.065 0 -0.01" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.031" length="0.13" />
      </geometry>
      <material name="colour_23">
        <color rgba="0.72 0.74 0.78 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.065 0 -0.01" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.031" length="0.13" />
      </geometry>
    </collision>
  </link>
  <joint name="right_elbow_joint" type="revolute">
    <parent link="right_shoulder_yaw_link" />
    <child link="right_elbow_link" />
    <origin xyz="0.01578 0 -0.08052" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-1.0472" upper="2.0944" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_wrist_roll_link">
    <inertial>
      <origin xyz="0.0171 -0.0005 0" rpy="0 0 0" />
      <mass value="0.085" />
      <inertia ixx="4.82e-05" ixy="4.25e-06" ixz="0" iyy="3.72e-05" iyz="0" izz="5.48e-05" />
    </inertial>
  </link>
  <joint name="right_wrist_roll_joint" type="revolute">
    <parent link="right_elbow_link" />
    <child link="right_wrist_roll_link" />
    <origin xyz="0.1 -0.00189 -0.01" rpy="0 0 0" />
    <axis xyz="1 0 0" />
    <limit lower="-1.9722" upper="1.9722" effort="25" velocity="37" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_wrist_pitch_link">
    <inertial>
      <origin xyz="0.023 0.0011 -0.0011" rpy="0 0 0" />
      <mass value="0.484" />
      <inertia ixx="0.000166" ixy="1.23e-05" ixz="1.23e-05" iyy="0.00043" iyz="-8.14e-07" izz="0.00043" />
    </inertial>
    <visual>
      <origin xyz="0.02 0 0" rpy="0 -1.570796 0" />
      <geometry>
        <cylinder radius="0.028" length="0.04" />
      </geometry>
      <material name="colour_24">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
  </link>
  <joint name="right_wrist_pitch_joint" type="revolute">
    <parent link="right_wrist_roll_link" />
    <child link="right_wrist_pitch_link" />
    <origin xyz="0.038 0 0" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-1.6144" upper="1.6144" effort="5" velocity="22" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="right_wrist_yaw_link">
    <inertial>
      <origin xyz="0.0708 -0.0002 0.0016" rpy="0 0 0" />
      <mass value="0.255" />
      <inertia ixx="0.00015" ixy="-3.76e-05" ixz="-2.95e-06" iyy="0.000643" iyz="-3.78e-06" izz="0.00056" />
    </inertial>
    <visual>
      <origin xyz="0.0975 0.005 0" rpy="1.570796 -1.465919 -1.465919" />
      <geometry>
        <cylinder radius="0.03" length="0.09552487" />
      </geometry>
      <material name="colour_25">
        <color rgba="0.2 0.2 0.22 1" />
      </material>
    </visual>
    <collision>
      <origin xyz="0.0975 0.005 0" rpy="1.570796 -1.465919 -1.465919" />
      <geometry>
        <cylinder radius="0.03" length="0.09552487" />
      </geometry>
    </collision>
  </link>
  <joint name="right_wrist_yaw_joint" type="revolute">
    <parent link="right_wrist_pitch_link" />
    <child link="right_wrist_yaw_link" />
    <origin xyz="0.046 0 0" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-1.6144" upper="1.6144" effort="5" velocity="22" />
    <dynamics damping="0" friction="0.1" />
  </joint>
  <link name="imu_link" />
  <joint name="imu_link_mount" type="fixed">
    <parent link="pelvis" />
    <child link="imu_link" />
    <origin xyz="0.04525 0 -0.08339" rpy="0 0 0" />
  </joint>
</robot>
