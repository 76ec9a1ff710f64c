int64 vehicle_count # in the catalog
int64 track_count
bool playing
bool emergency_stop
int64 episode       # an id that rises with each reset; 0 before the first
int64 tick          # the primary agent's
string track_id
int64 primary
string[] agent_ids
string[] vehicle_ids
int64 plugin_count       # vehicles and tracks that are not built in
Settings broken_plugins  # the reason for each, by its id
bool automation_held     # from an emergency stop until the first play or step after it is cleared
string[] taken_ids       # the agents that a person has taken from their automation
int64 last_tick          # at which playing pauses by itself; 0 if it never does
