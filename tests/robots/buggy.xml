<!-- A car that is driven by its rear wheels. It comes with a floor, a motor and a place of its own, which do not count. -->
<mujoco model="buggy">
  <asset><mesh name="shell" file="meshes/shell.stl"/></asset>
  <default>
    <default class="wheel"><joint axis="0 1 0"/><geom type="cylinder" size="0.06 0.02" zaxis="0 1 0" mass="0.2"/></default>
  </default>
  <worldbody>
    <geom type="plane" size="5 5 1"/>
    <body name="buggy" pos="1 2 0.3" euler="0 0 40">
      <freejoint/>
      <geom type="box" size="0.28 0.1 0.03" pos="0 0 0.02" mass="4"/>
      <geom type="mesh" mesh="shell" contype="0" conaffinity="0" mass="0"/>
      <site name="laser" pos="0.2 0 0.04"/>
      <body pos="-0.2 0.13 0" childclass="wheel"><joint name="rear_left"/><geom/></body>
      <body pos="-0.2 -0.13 0" childclass="wheel"><joint name="rear_right"/><geom/></body>
      <body pos="0.2 0.13 0" childclass="wheel">
        <joint name="steer_left" axis="0 0 1" range="-45 45"/><joint name="front_left"/><geom/>
      </body>
      <body pos="0.2 -0.13 0" childclass="wheel">
        <joint name="steer_right" axis="0 0 1" range="-45 45"/><joint name="front_right"/><geom/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="rear_left"/></actuator>
</mujoco>
