<!-- Three omni wheels. -->
<mujoco model="kiwi">
  <worldbody>
    <body name="kiwi">
      <freejoint/>
      <geom type="cylinder" size="0.19 0.04" pos="0 0 0.08" mass="3"/>
      <geom type="capsule" size="0.02" fromto="0 0 0.1 0 0 0.16" mass="0.1"/>
      <site name="laser" pos="0 0 0.15"/>
      <include file="wheels.xml"/>
    </body>
  </worldbody>
</mujoco>
