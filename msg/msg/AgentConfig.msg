# Its parameters override the scene's, key by key.
string agent_id
string vehicle_id
bool primary
Settings track_params
Settings vehicle_params
