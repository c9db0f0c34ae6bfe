<mujoco><default><default class="site-map"><geom type="box" euler="0 0 0.0"/></default>
</default><worldbody><body name="site-map" childclass="site-map">
<geom pos="0.25 3.0 0" size="0.25 2.5 1"/>
<geom pos="4.0 0.25 0" size="4.0 0.25 1"/>
<geom pos="4.0 5.75 0" size="4.0 0.25 1"/>
<geom pos="7.75 3.0 0" size="0.25 2.5 1"/>
</body></worldbody></mujoco>
