"""A plain ROS program: stock_client.py SERVICE SECONDS. Prints what it reached in that time."""

import json
import sys

import rclpy
from std_srvs.srv import Trigger

if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("stock")
    client = node.create_client(Trigger, sys.argv[1])
    answered = False
    for _ in range(int(sys.argv[2])):
        if not answered and client.wait_for_service(1.0):
            call = client.call_async(Trigger.Request())
            rclpy.spin_until_future_complete(node, call, timeout_sec=1.0)
            answered = call.done()
    print(json.dumps({"answered": answered, "nodes": sorted({*node.get_node_names()} - {"stock"})}))
