"""The usual way to run a policy on a ROS 2 robot: an rclpy node that calls ONNX Runtime.

Its arguments are the ONNX file and the number of joints. It is written to be quick: one thread, a
buffer that is used again, and the joints' order worked out only when it changes.
"""

import array
import sys

import numpy as np
import onnxruntime
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray


class Policy:
    def __init__(self, path: str, count: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        (observed,) = self.session.get_inputs()
        self.observation = np.zeros((1, observed.shape[-1]), np.float32)
        self.feeds = {observed.name: self.observation}
        self.joints = [f"joint_{i}" for i in range(count)]
        self.names: list[str] = []
        self.order = np.arange(count)
        self.command = Float64MultiArray()
        self.node = rclpy.create_node("policy", enable_rosout=False, start_parameter_services=False)
        self.publisher = self.node.create_publisher(Float64MultiArray, "commands", 1)
        self.node.create_subscription(
            JointState, "joint_states", self.answer, qos_profile_sensor_data
        )

    def answer(self, state: JointState) -> None:
        if state.name != self.names:
            self.names = state.name
            self.order = np.array([state.name.index(joint) for joint in self.joints])
        count = len(self.joints)
        self.observation[0, :count] = np.frombuffer(state.position)[self.order]
        self.observation[0, count : 2 * count] = np.frombuffer(state.velocity)[self.order]
        action = self.session.run(None, self.feeds)[0]
        self.command.data = array.array("d", action.astype(np.float64).tobytes())
        self.publisher.publish(self.command)


if __name__ == "__main__":
    rclpy.init()
    executor = SingleThreadedExecutor()
    executor.add_node(Policy(sys.argv[1], int(sys.argv[2])).node)
    executor.spin()
