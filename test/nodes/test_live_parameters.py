"""What other ROS programs see of the graph: parameters, /rosout, and either type on cmd_vel."""

import pytest

from ferris_bridge.core.config.yaml_files import write_yaml

pytest.importorskip("rclpy")
import rclpy
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_msgs.msg import String

from ferris_bridge.graph.observer import Observer
from ferris_bridge.nodes.sim import EVENT
from ferris_bridge.ros import topics
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    file = tmp_path_factory.mktemp("parameters") / "params.yaml"
    values = {"safety": {"max_tilt_rad": 0.3, "stand_s": 0.8}, "kd_scale": 1.1, "imu_frame": "imu"}
    write_yaml(file, {"/dog/shield": {"ros__parameters": values}})
    with live_rig(in_lockstep(namespace="dog", params_file=str(file))) as rig:
        yield rig


@pytest.fixture(scope="module")
def call(rig):
    context = rig.observer.node.context
    node = rclpy.create_node("_asker", context=context, start_parameter_services=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def call(kind, service, **request):
        client = node.create_client(kind, f"/dog/{service}")
        assert client.wait_for_service(60)
        future = client.call_async(kind.Request(**request))
        rig.expect(lambda: executor.spin_once(0.0) or future.done())
        return future.result()

    yield call
    node.destroy_node()


def test_every_node_lists_its_parameters(rig, call):
    for spec in rig.graph.nodes:
        names = call(ListParameters, f"{spec.name}/list_parameters").result.names
        assert set(spec.parameters) <= set(names)
    assert call(ListParameters, "rig/list_parameters").result.names


def test_only_the_scales_can_be_set(call):
    changes = {"kp_scale": 1.2, "safety.max_tilt_rad": 1.0, "use_sim_time": False, "kp": 2}
    messages = [Parameter(name, value=value).to_parameter_msg() for name, value in changes.items()]
    results = call(SetParameters, "shield/set_parameters", parameters=messages).results
    assert [result.successful for result in results] == [True, False, False, False]
    names = ["kp_scale", "kd_scale", "safety.max_tilt_rad", "safety.timeout_s"]
    values = call(GetParameters, "shield/get_parameters", names=names).values
    assert [value.double_value for value in values] == [1.2, 1.1, 0.3, 0.1]


def test_cmd_vel_may_be_stamped_and_then_plain_again(rig):
    with Observer("dog/other", "nav2") as other:
        for message, vx in (TwistStamped(twist=Twist(linear=Vector3(x=0.3))), 0.3), (Twist(), 0.0):
            publisher = other.node.create_publisher(type(message), "/dog/cmd_vel", 1)
            rig.each_poll = lambda: publisher.publish(message)  # noqa: B023
            rig.expect(lambda: rig.observer.value("policy", "command")[0] == vx)  # noqa: B023
            rig.each_poll = lambda: None
            other.node.destroy_publisher(publisher)
    rig.command = 0.2, 0, 0
    rig.expect(lambda: rig.observer.value("policy", "command")[0] == 0.2)


def test_the_files_limit_trips_and_the_fault_is_on_rosout(rig):
    transport, said = rig.observer.transport, []
    log = transport.inbox(topics.Topic("/rosout", Log, topics.QUEUED, topics.QUEUED))
    imu, publish = transport.inbox(topics.IMU), transport.publisher(EVENT)
    rig.expect(lambda: log.subscription.get_publisher_count() >= len(rig.graph.nodes))
    rig.walk()
    reading = imu.take()
    assert (reading.header.frame_id, reading.angular_velocity_covariance[4]) == ("imu", 0.02**2)
    rig.each_poll = lambda: publish(String(data="{push_mps: [0, 4, 2]}"))
    rig.expect(lambda: said.extend(log.drain()) or any(line.level == 40 for line in said))
    fault = next(line for line in said if line.level == 40)
    assert (fault.name, "limit 0.30" in fault.msg) == ("dog.shield", True)
    assert "mode: walk" in [line.msg for line in said]
