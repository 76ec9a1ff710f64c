"""Several robots as one rigid body: missions, planning and coordination."""
