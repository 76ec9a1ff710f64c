string node_id
BodyTwist twist
float64 headway_s # NaN for the usual one
bool may_cross # the line of the junction that it is at
float64[<=3] target_m # if it has left its path to steer there
string waits_for # while it stands
