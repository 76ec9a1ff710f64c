"""From a wheeled robot's URDF, xacro or SDF model to the parameters of a vehicle."""
