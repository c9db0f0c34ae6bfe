<mujoco model="t732736c91a">
  <compiler angle="radian"/>
  <option timestep="0.025" integrator="implicitfast" gravity="0 0 0"/>
  <size memory="11M"/>
  <default>
    <geom contype="0" conaffinity="1" condim="1" solref="0.000001 1"/>
    <default class="subject">
      <geom contype="1" conaffinity="0"/>
    </default>
  </default>
  <worldbody>
    <body name="object:cart" childclass="subject" pos="1.5 2.0 0" euler="0 0 0.0">
      <inertial pos="0 0 0.02" mass="1" diaginertia="1 1 1"/>
      <joint name="x" type="slide" axis="1.0 -0.0 0" ref="1.5"/>
      <joint name="y" type="slide" axis="0.0 1.0 0" ref="2.0"/>
      <joint name="heading" type="hinge" axis="0 0 1" ref="0.0"/>
      <site name="lidar" pos="0.0 0.0 0.02"/>
      <site name="drive" pos="0 0 0.02"/>
      <geom type="sphere" size="0.2" pos="0 0 0.02" rgba="0 0 0 0"/>
      <geom type="cylinder" size="0.2 0.05" pos="0 0 0.05" contype="0" conaffinity="0" rgba="0.2 0.4 0.8 1"/>
    </body>
    <body name="object:gate" mocap="true" pos="6.0 3.0 0" euler="0 0 0.0">
      <body name="form0:gate" pos="0 0 -200.0">
        <inertial pos="0 0 0" mass="0" diaginertia="0 0 0"/>
      </body>
      <body name="form1:gate" pos="0 0 0">
        <inertial pos="0 0 0" mass="0" diaginertia="0 0 0"/>
      <geom type="box" size="0.05 0.5 0.5" pos="0 0 0.5" rgba="0 0 0 0"/>
      <geom type="box" size="0.05 0.5 0.4" pos="0 0 0.4" contype="0" conaffinity="0" rgba="0.6 0.6 0.6 1"/>
      </body>
    </body>
    <body name="object:guard" mocap="true" pos="5.0 1.5 0" euler="0 0 0.0">
      <geom type="cylinder" size="0.2 0.5" pos="0 0 0.5" rgba="0 0 0 0"/>
      <geom type="cylinder" size="0.2 0.4" pos="0 0 0.4" contype="0" conaffinity="0" rgba="0.6 0.6 0.6 1"/>
    </body>
  </worldbody>
  <include file="site-map/walls.xml"/>
  <actuator>
    <velocity name="speed" site="drive" gear="1 0 0 0 0 0" kv="30" ctrlrange="-1 1" forcerange="-4 4"/>
    <velocity name="turn" joint="heading" kv="30" ctrlrange="-3.0 3.0"/>
    <velocity name="grip" site="drive" gear="0 1 0 0 0 0" kv="200"/>
  </actuator>
  <custom>
    <numeric name="lidar" data="8 8.0"/>
  </custom>
</mujoco>
