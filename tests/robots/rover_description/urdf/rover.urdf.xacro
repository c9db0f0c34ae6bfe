<?xml version="1.0"?>
<!-- Four wheels, for skid steering or as mecanum wheels. The root is at the height of the axles. -->
<robot name="rover" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="mast" default="0.2"/>
  <xacro:include filename="$(find rover_description)/urdf/wheel.xacro"/>
  <link name="base_link">
    <collision>
      <origin xyz="0 0 -0.05"/>
      <geometry><mesh filename="package://rover_description/meshes/hull.stl" scale="0.001 0.001 0.001"/></geometry>
    </collision>
    <inertial><mass value="16"/><inertia ixx="0.15" iyy="0.5" izz="0.6"/></inertial>
  </link>
  <xacro:wheel name="front_left" x="0.18" y="0.19"/>
  <xacro:wheel name="front_right" x="0.18" y="-0.19"/>
  <xacro:wheel name="rear_left" x="-0.18" y="0.19"/>
  <xacro:wheel name="rear_right" x="-0.18" y="-0.19"/>
  <link name="mast"/>
  <joint name="mast" type="fixed">
    <parent link="base_link"/><child link="mast"/><origin xyz="0.1 0 $(arg mast)" rpy="0 0 ${pi / 2}"/>
  </joint>
  <link name="laser">
    <collision><geometry><cylinder radius="0.03" length="0.04"/></geometry></collision>
  </link>
  <joint name="laser" type="fixed">
    <parent link="mast"/><child link="laser"/><origin xyz="0 -0.1 0" rpy="0 0 ${-pi / 2}"/>
  </joint>
  <gazebo><plugin name="drive" filename="drive.so">$(find not_installed)/drive.yaml</plugin></gazebo>
</robot>
