# A command for an agent: by its id, else by its vehicle's id, else for the primary one.
Command command
string agent_id
string vehicle_id
