# What stays the same through an episode. Episode 0 says that the scene has no behavior services.
int64 episode
int64 seed
BehaviorConfig config
Junction[] junctions
Resident[] residents
VehicleBuild[<=1] traffic_build
float64[] solids_m # what blocks the view, as the numbers of upright boxes
