"""An agent's standard topics and TF frames, without ROS. The graph and recordings share them."""
