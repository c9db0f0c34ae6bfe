<mujocoinclude>
  <body euler="0 0 0"><joint name="a" axis="1 0 0" pos="0.15 0 0.04"/><geom size="0.04" pos="0.15 0 0.04"/></body>
  <body euler="0 0 120"><joint name="b" axis="1 0 0" pos="0.15 0 0.04"/><geom size="0.04" pos="0.15 0 0.04"/></body>
  <body euler="0 0 240"><joint name="c" axis="1 0 0" pos="0.15 0 0.04"/><geom size="0.04" pos="0.15 0 0.04"/></body>
</mujocoinclude>
