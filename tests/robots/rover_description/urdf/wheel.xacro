<?xml version="1.0"?>
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="tyre" value="${xacro.load_yaml('../config/wheels.yaml')}"/>
  <xacro:macro name="wheel" params="name x y">
    <link name="${name}_wheel">
      <visual><geometry><mesh filename="package://not_installed/tyre.dae"/></geometry></visual>
      <collision>
        <origin rpy="${pi / 2} 0 0"/>
        <geometry><cylinder radius="${tyre['radius']}" length="${tyre['width']}"/></geometry>
      </collision>
      <inertial><mass value="1"/><inertia ixx="0.003" iyy="0.005" izz="0.003"/></inertial>
    </link>
    <joint name="${name}" type="continuous">
      <parent link="base_link"/><child link="${name}_wheel"/>
      <origin xyz="${x} ${y} 0"/><axis xyz="0 1 0"/>
    </joint>
  </xacro:macro>
</robot>
