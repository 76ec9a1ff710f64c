string reader      # any name that no other reader uses
string[] agent_ids # a blank one is the primary agent; none ends the recording
