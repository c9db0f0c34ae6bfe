<mujoco model="t783956654c">
  <compiler angle="radian"/>
  <option timestep="0.025" integrator="implicitfast" gravity="0 0 0"/>
  <size memory="1M"/>
  <default>
    <geom contype="0" conaffinity="1" condim="1" solref="0.000001 1"/>
    <default class="subject">
      <geom contype="1" conaffinity="0"/>
    </default>
  </default>
  <worldbody>
    <body name="object:cart" childclass="subject" pos="0.0 0.0 0" euler="0 0 0.0">
      <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
      <joint name="x" type="slide" axis="1.0 -0.0 0" ref="0.0"/>
      <joint name="y" type="slide" axis="0.0 1.0 0" ref="0.0"/>
      <joint name="heading" type="hinge" axis="0 0 1" ref="0.0"/>
      <site name="lidar" pos="0 0 0.02"/>
      <geom type="box" size="0.3 0.2 0.4" pos="0 0 0.4" rgba="0.2 0.4 0.8 1"/>
    </body>
    <geom type="box" conaffinity="0" size="4.0 0.005 0.5" pos="0.0 3.0 0.5" euler="0 0 3.141592653589793"/><geom type="box" rgba="0 0 0 0" size="4.0 1e-06 0.5" pos="0.0 3.0 0.5" euler="0 0 3.141592653589793"/>
    <geom type="box" conaffinity="0" size="3.0 0.005 0.5" pos="-4.0 0.0 0.5" euler="0 0 -1.5707963267948966"/><geom type="box" rgba="0 0 0 0" size="3.0 1e-06 0.5" pos="-4.0 0.0 0.5" euler="0 0 -1.5707963267948966"/>
    <geom type="box" conaffinity="0" size="4.0 0.005 0.5" pos="0.0 -3.0 0.5" euler="0 0 0.0"/><geom type="box" rgba="0 0 0 0" size="4.0 1e-06 0.5" pos="0.0 -3.0 0.5" euler="0 0 0.0"/>
    <geom type="box" conaffinity="0" size="3.0 0.005 0.5" pos="4.0 0.0 0.5" euler="0 0 1.5707963267948966"/><geom type="box" rgba="0 0 0 0" size="3.0 1e-06 0.5" pos="4.0 0.0 0.5" euler="0 0 1.5707963267948966"/>
    <body name="object:visitor1" mocap="true" pos="1.089276435282738 -1.0082985307779608 0" euler="0 0 0.22530292050448608">
      <geom type="cylinder" size="0.20012988371910553 0.4" pos="0 0 0.4" rgba="0.6 0.6 0.6 1"/>
    </body>
  </worldbody>
  <actuator>
    <velocity name="speed" site="lidar" gear="1 0 0 0 0 0" kv="30" ctrlrange="-1 1" forcerange="-4 4"/>
    <velocity name="turn" joint="heading" kv="30" ctrlrange="-3.0 3.0"/>
    <velocity name="grip" site="lidar" gear="0 1 0 0 0 0" kv="200"/>
  </actuator>
  <custom>
    <numeric name="lidar" data="36 8.0"/>
  </custom>
</mujoco>
