"""The node that serves HTTP from the graph, and its clients of other nodes."""
