string agent_id # blank for the primary agent
Mirror mirror
