<!-- A base that turns, a shoulder and an elbow: 6 kg that move. The payload's mass is set later. -->
<mujoco model="arm">
  <option timestep="0.001" gravity="0 0 -9.81"/>
  <default>
    <joint damping="0.5" armature="0.02"/>
    <geom type="capsule" size="0.04" contype="0" conaffinity="0"/>
    <motor ctrllimited="true" ctrlrange="-80 80"/>
  </default>
  <worldbody>
    <body name="base">
      <joint name="turn" axis="0 0 1"/>
      <geom fromto="0 0 0 0 0 0.3" mass="2"/>
      <body name="upper" pos="0 0 0.3">
        <joint name="shoulder" axis="0 -1 0"/>
        <geom fromto="0 0 0 0.4 0 0" mass="2.5"/>
        <body name="lower" pos="0.4 0 0">
          <joint name="elbow" axis="0 -1 0"/>
          <geom fromto="0 0 0 0.35 0 0" mass="1.5"/>
          <body name="payload" pos="0.35 0 0">
            <inertial pos="0.02 0 0" mass="1e-6" diaginertia="1e-9 1e-9 1e-9"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="turn"/>
    <motor joint="shoulder"/>
    <motor joint="elbow"/>
  </actuator>
</mujoco>
