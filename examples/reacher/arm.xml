<!-- A shoulder and an elbow in a vertical plane. The payload's mass is set later. -->
<mujoco model="reacher">
  <option timestep="0.002" gravity="0 0 -9.81"/>
  <default>
    <joint axis="0 -1 0" damping="0.5" armature="0.05" frictionloss="0.05"/>
    <geom type="capsule" size="0.03" contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <body name="upper">
      <joint name="shoulder"/>
      <geom fromto="0 0 0 0.4 0 0" mass="1.5"/>
      <body name="lower" pos="0.4 0 0">
        <joint name="elbow"/>
        <geom fromto="0 0 0 0.4 0 0" mass="1"/>
        <body name="payload" pos="0.4 0 0">
          <inertial pos="0.01 0 0" mass="1e-6" diaginertia="1e-9 1e-9 1e-9"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="shoulder" gear="20"/>
    <motor joint="elbow" gear="8"/>
  </actuator>
</mujoco>
