"""A real ROS 2 node that tests look at the graph through."""

import collections
import threading

import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from support.processes import wait_for
from uavsim.nodes.shell import destroy_actions


class Probe:
    def __enter__(self):
        self._context, self._stop = rclpy.Context(), threading.Event()
        rclpy.init(context=self._context)
        self.node = rclpy.create_node("probe", context=self._context)
        self._clients = {}
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()
        return self

    def _spin(self):
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self.node)
        while not self._stop.is_set():
            executor.spin_once(0.05)

    def __exit__(self, *_exception):
        self._stop.set()
        self._thread.join()
        destroy_actions(self.node)
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)

    def listen(self, message_type, topic, qos=100):
        """The topic's messages so far, once the first has come."""
        heard = collections.deque(maxlen=10_000)
        self.node.create_subscription(
            message_type, topic, lambda message: heard.append(message), qos
        )
        wait_for(lambda: heard, topic)
        return heard

    def client(self, name, service_type):
        # A server that has not yet discovered a new client drops its reply after 0.1 s.
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        client = self._clients[name]
        assert client.wait_for_service(60)
        return client

    def call(self, name, request=None, service_type=Trigger):
        answer = self.client(name, service_type).call_async(request or service_type.Request())
        wait_for(answer.done, name)
        return answer.result()
