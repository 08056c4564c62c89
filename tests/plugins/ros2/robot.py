"""A MuJoCo arm as a ROS node, with the topics of ros2_control's state broadcaster and effort
controller. It prints its angles after each step, as JSON by joint name.

It waits a little for the command that answers each state. So on a busy machine it runs slower than
real time, as a simulator does, and the test's result does not depend on the scheduler.
"""

import json
import sys
import time

import mujoco
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

PERIOD = 0.004
# Neither is the model's order, and they differ from each other.
STATE_ORDER = ["elbow", "turn", "shoulder"]
COMMAND_ORDER = ["shoulder", "elbow", "turn"]


def state_of(data):
    joints = [data.joint(name) for name in STATE_ORDER]
    return JointState(
        name=STATE_ORDER,
        position=[float(joint.qpos[0]) for joint in joints],
        velocity=[float(joint.qvel[0]) for joint in joints],
        effort=[float(joint.qfrc_actuator[0]) for joint in joints],
    )


def main():
    arm = mujoco.MjModel.from_xml_path(sys.argv[1])
    data = mujoco.MjData(arm)
    driven = list(arm.actuator_trnid[:, 0])
    motors = [driven.index(arm.joint(name).id) for name in COMMAND_ORDER]
    rclpy.init()
    node = rclpy.create_node("arm")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    commands = []
    states = node.create_publisher(JointState, "joint_states", 10)
    node.create_subscription(Float64MultiArray, "effort_controller/commands", commands.append, 1)
    while True:
        start = time.monotonic()
        commands.clear()
        states.publish(state_of(data))
        while not commands and time.monotonic() < start + 0.05:
            executor.spin_once(timeout_sec=0.01)
        if commands:  # Otherwise its brakes are on.
            data.ctrl[motors] = commands[-1].data
            mujoco.mj_step(arm, data, nstep=round(PERIOD / arm.opt.timestep))
            print(json.dumps({name: data.joint(name).qpos[0] for name in STATE_ORDER}), flush=True)
        time.sleep(max(0, start + PERIOD - time.monotonic()))


if __name__ == "__main__":
    main()
