# Something that goes wrong in a simulated parking robot, from now on.
string agent_id
string kind        # localisation_jump, localisation_restored or drive_fault
float64 east_m     # how far Detour jumps, on top of earlier jumps
float64 north_m
float64 turn_rad
int64 drive_node 1 # the CANopen node that fails
