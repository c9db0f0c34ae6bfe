<?xml version="1.0"?>
<!-- Two driven wheels between a swivel caster and a ball, which hangs 3 mm too low. The right axis points outwards. -->
<robot name="trolley">
  <link name="base_footprint"/>
  <link name="base_link">
    <visual><geometry><mesh filename="package://trolley/meshes/body.dae"/></geometry><material name="none"/></visual>
    <collision><origin xyz="0 0 0.1"/><geometry><box size="0.4 0.26 0.2"/></geometry></collision>
    <collision><origin xyz="0.15 0 -0.033"/><geometry><sphere radius="0.03"/></geometry></collision>
    <inertial><origin xyz="0 0 0.05"/><mass value="8"/><inertia ixx="0.07" ixy="0" ixz="0" iyy="0.13" iyz="0" izz="0.15"/></inertial>
  </link>
  <joint name="base" type="fixed"><parent link="base_footprint"/><child link="base_link"/><origin xyz="0 0 0.06"/></joint>
  <link name="left_wheel">
    <collision><geometry><cylinder radius="0.06" length="0.02"/></geometry></collision>
  </link>
  <joint name="left" type="continuous">
    <parent link="base_link"/><child link="left_wheel"/><origin xyz="0 0.14 0" rpy="-1.5708 0 0"/><axis xyz="0 0 1"/>
  </joint>
  <link name="right_wheel">
    <collision><geometry><cylinder radius="0.06" length="0.02"/></geometry></collision>
  </link>
  <joint name="right" type="continuous">
    <parent link="base_link"/><child link="right_wheel"/><origin xyz="0 -0.14 0" rpy="1.5708 0 0"/><axis xyz="0 0 1"/>
  </joint>
  <link name="fork"/>
  <joint name="swivel" type="continuous">
    <parent link="base_link"/><child link="fork"/><origin xyz="-0.14 0 0"/><axis xyz="0 0 1"/>
  </joint>
  <link name="caster">
    <collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.025" length="0.02"/></geometry></collision>
  </link>
  <joint name="caster" type="continuous">
    <parent link="fork"/><child link="caster"/><origin xyz="-0.02 0 -0.035"/><axis xyz="0 1 0"/>
  </joint>
  <link name="laser"/>
  <joint name="laser" type="fixed"><parent link="base_link"/><child link="laser"/><origin xyz="0.15 0 0.14"/></joint>
</robot>
