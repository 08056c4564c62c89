<!-- A quadruped of sticks, with the dimensions, masses and gains of the Unitree Go1. Those figures
     are from Unitree's model in MuJoCo Menagerie, as MuJoCo Playground (Zakka et al., 2025) has it.
     Inertias are rounded and taken along each link's axes. Only the feet touch the ground. -->
<mujoco model="quadruped">
  <compiler angle="radian"/>
  <option timestep="0.004"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <joint axis="0 1 0" limited="true" damping="0.5" armature="0.005" frictionloss="0.3"/>
    <position kp="35" forcelimited="true" forcerange="-23.7 23.7"/>
    <default class="hip"><joint axis="1 0 0" range="-0.863 0.863"/></default>
    <default class="thigh"><joint range="-0.686 4.501"/></default>
    <default class="calf">
      <joint range="-2.818 -0.888" frictionloss="1"/>
      <position forcerange="-35.55 35.55"/>
    </default>
    <default class="bone"><geom type="capsule" size="0.012" fromto="0 0 0 0 0 -0.2"/></default>
    <default class="foot"><geom size="0.023" pos="0 0 -0.213" conaffinity="1"/></default>
  </default>
  <worldbody>
    <geom name="ground" type="plane" size="0 0 1" contype="1" priority="1" friction="0.6"/>
    <body name="trunk" pos="0 0 0.278">
      <freejoint/>
      <inertial mass="5.204" pos="0.0223 0.002 0" diaginertia="0.0168 0.063 0.0717"/>
      <geom type="box" size="0.188 0.047 0.057"/>
      <site name="imu" pos="-0.016 -0.067 -0.006"/>
      <body name="FL_hip" pos="0.1881 0.04675 0">
        <inertial mass="0.68" pos="-0.005 -0.008 0" diaginertia="0.0004 0.00073 0.00047"/>
        <joint name="FL_hip" class="hip"/>
        <body name="FL_thigh" pos="0 0.08 0">
          <inertial mass="1.009" pos="-0.003 -0.019 -0.0305" diaginertia="0.0047 0.0046 0.0008"/>
          <joint name="FL_thigh" class="thigh"/>
          <geom class="bone"/>
          <body name="FL_calf" pos="0 0 -0.213">
            <inertial mass="0.196" pos="0.004 0 -0.146" diaginertia="0.0015 0.0015 0.00004"/>
            <joint name="FL_calf" class="calf"/>
            <geom class="bone"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="FR_hip" pos="0.1881 -0.04675 0">
        <inertial mass="0.68" pos="-0.005 0.008 0" diaginertia="0.0004 0.00073 0.00047"/>
        <joint name="FR_hip" class="hip"/>
        <body name="FR_thigh" pos="0 -0.08 0">
          <inertial mass="1.009" pos="-0.003 0.019 -0.0305" diaginertia="0.0047 0.0046 0.0008"/>
          <joint name="FR_thigh" class="thigh"/>
          <geom class="bone"/>
          <body name="FR_calf" pos="0 0 -0.213">
            <inertial mass="0.196" pos="0.004 0 -0.146" diaginertia="0.0015 0.0015 0.00004"/>
            <joint name="FR_calf" class="calf"/>
            <geom class="bone"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="RL_hip" pos="-0.1881 0.04675 0">
        <inertial mass="0.68" pos="0.005 -0.008 0" diaginertia="0.0004 0.00073 0.00047"/>
        <joint name="RL_hip" class="hip"/>
        <body name="RL_thigh" pos="0 0.08 0">
          <inertial mass="1.009" pos="-0.003 -0.019 -0.0305" diaginertia="0.0047 0.0046 0.0008"/>
          <joint name="RL_thigh" class="thigh"/>
          <geom class="bone"/>
          <body name="RL_calf" pos="0 0 -0.213">
            <inertial mass="0.196" pos="0.004 0 -0.146" diaginertia="0.0015 0.0015 0.00004"/>
            <joint name="RL_calf" class="calf"/>
            <geom class="bone"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="RR_hip" pos="-0.1881 -0.04675 0">
        <inertial mass="0.68" pos="0.005 0.008 0" diaginertia="0.0004 0.00073 0.00047"/>
        <joint name="RR_hip" class="hip"/>
        <body name="RR_thigh" pos="0 -0.08 0">
          <inertial mass="1.009" pos="-0.003 0.019 -0.0305" diaginertia="0.0047 0.0046 0.0008"/>
          <joint name="RR_thigh" class="thigh"/>
          <geom class="bone"/>
          <body name="RR_calf" pos="0 0 -0.213">
            <inertial mass="0.196" pos="0.004 0 -0.146" diaginertia="0.0015 0.0015 0.00004"/>
            <joint name="RR_calf" class="calf"/>
            <geom class="bone"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="FL_hip" joint="FL_hip" class="hip"/>
    <position name="FL_thigh" joint="FL_thigh" class="thigh"/>
    <position name="FL_calf" joint="FL_calf" class="calf"/>
    <position name="FR_hip" joint="FR_hip" class="hip"/>
    <position name="FR_thigh" joint="FR_thigh" class="thigh"/>
    <position name="FR_calf" joint="FR_calf" class="calf"/>
    <position name="RL_hip" joint="RL_hip" class="hip"/>
    <position name="RL_thigh" joint="RL_thigh" class="thigh"/>
    <position name="RL_calf" joint="RL_calf" class="calf"/>
    <position name="RR_hip" joint="RR_hip" class="hip"/>
    <position name="RR_thigh" joint="RR_thigh" class="thigh"/>
    <position name="RR_calf" joint="RR_calf" class="calf"/>
  </actuator>
  <sensor>
    <velocimeter name="local_linvel" site="imu"/>
    <gyro name="gyro" site="imu"/>
    <framequat name="orientation" objtype="site" objname="imu"/>
  </sensor>
  <keyframe>
    <key name="home" qpos="0 0 0.278 1 0 0 0  -0.1 0.9 -1.8  0.1 0.9 -1.8  -0.1 0.9 -1.8  0.1 0.9 -1.8"/>
  </keyframe>
</mujoco>
