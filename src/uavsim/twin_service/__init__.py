"""The twin at work: its sockets, recordings and video, and the controller's side."""
