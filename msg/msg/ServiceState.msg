string owner_id
string service_type
string state_type
Values state
