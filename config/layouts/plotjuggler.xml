<?xml version="1.0" encoding="UTF-8"?>
<!-- For a bag of `ferris run`. Joint names are those of the shipped robots. -->
<root format="1">
 <tabbed_widget name="Main Window" parent="main_window">
  <Tab tab_name="Tracking" containers="1">
   <Container>
    <DockSplitter orientation="-" count="4" sizes="0.25;0.25;0.25;0.25">
     <DockArea name="vx, m/s: commanded and estimated">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/policy/steps/data[7]" color="#1b62c9"/>
       <curve name="/odom/twist/twist/linear/x" color="#e07b1a"/>
      </plot>
     </DockArea>
     <DockArea name="vy, m/s: commanded and estimated">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/policy/steps/data[8]" color="#1b62c9"/>
       <curve name="/odom/twist/twist/linear/y" color="#e07b1a"/>
      </plot>
     </DockArea>
     <DockArea name="wz, rad/s: commanded and estimated">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/policy/steps/data[9]" color="#1b62c9"/>
       <curve name="/odom/twist/twist/angular/z" color="#e07b1a"/>
      </plot>
     </DockArea>
     <DockArea name="Mode: 0 passive, 1 stand, 2 walk, 3 sit, 4 fault">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/policy/steps/data[5]" color="#1b62c9"/>
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <Tab tab_name="Front left leg" containers="1">
   <Container>
    <DockSplitter orientation="-" count="3" sizes="0.333;0.333;0.333">
     <DockArea name="hip, rad: wanted, allowed and measured">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/policy/targets/FL_hip_joint/position" color="#1b62c9"/>
       <curve name="/joint_targets/FL_hip_joint/position" color="#e07b1a"/>
       <curve name="/joint_states/FL_hip_joint/position" color="#1a7f47"/>
      </plot>
     </DockArea>
     <DockArea name="thigh, rad: wanted, allowed and measured">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/policy/targets/FL_thigh_joint/position" color="#1b62c9"/>
       <curve name="/joint_targets/FL_thigh_joint/position" color="#e07b1a"/>
       <curve name="/joint_states/FL_thigh_joint/position" color="#1a7f47"/>
      </plot>
     </DockArea>
     <DockArea name="calf, rad: wanted, allowed and measured">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/policy/targets/FL_calf_joint/position" color="#1b62c9"/>
       <curve name="/joint_targets/FL_calf_joint/position" color="#e07b1a"/>
       <curve name="/joint_states/FL_calf_joint/position" color="#1a7f47"/>
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <Tab tab_name="Torque" containers="1">
   <Container>
    <DockSplitter orientation="-" count="3" sizes="0.333;0.333;0.333">
     <DockArea name="hip, N m">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/joint_states/FL_hip_joint/effort" color="#1b62c9"/>
       <curve name="/joint_states/FR_hip_joint/effort" color="#e07b1a"/>
       <curve name="/joint_states/RL_hip_joint/effort" color="#1a7f47"/>
       <curve name="/joint_states/RR_hip_joint/effort" color="#7a4fc0"/>
      </plot>
     </DockArea>
     <DockArea name="thigh, N m">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/joint_states/FL_thigh_joint/effort" color="#1b62c9"/>
       <curve name="/joint_states/FR_thigh_joint/effort" color="#e07b1a"/>
       <curve name="/joint_states/RL_thigh_joint/effort" color="#1a7f47"/>
       <curve name="/joint_states/RR_thigh_joint/effort" color="#7a4fc0"/>
      </plot>
     </DockArea>
     <DockArea name="calf, N m">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/joint_states/FL_calf_joint/effort" color="#1b62c9"/>
       <curve name="/joint_states/FR_calf_joint/effort" color="#e07b1a"/>
       <curve name="/joint_states/RL_calf_joint/effort" color="#1a7f47"/>
       <curve name="/joint_states/RR_calf_joint/effort" color="#7a4fc0"/>
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <Tab tab_name="IMU" containers="1">
   <Container>
    <DockSplitter orientation="-" count="2" sizes="0.5;0.5">
     <DockArea name="Gyro, rad/s">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/imu/data/angular_velocity/x" color="#1b62c9"/>
       <curve name="/imu/data/angular_velocity/y" color="#e07b1a"/>
       <curve name="/imu/data/angular_velocity/z" color="#1a7f47"/>
      </plot>
     </DockArea>
     <DockArea name="Accelerometer, m/s²">
      <plot mode="TimeSeries" style="Lines">
       <curve name="/imu/data/linear_acceleration/x" color="#1b62c9"/>
       <curve name="/imu/data/linear_acceleration/y" color="#e07b1a"/>
       <curve name="/imu/data/linear_acceleration/z" color="#1a7f47"/>
      </plot>
     </DockArea>
    </DockSplitter>
   </Container>
  </Tab>
  <currentTabIndex index="0"/>
 </tabbed_widget>
 <use_relative_time_offset enabled="1"/>
</root>
