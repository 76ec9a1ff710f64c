"""Reading OpenCDA's scenario files, by rewriting them with this format's keys."""
