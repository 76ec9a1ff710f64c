int64 id
string from_bay
string to_bay
string phase  # queued, running, completed, failed or cancelled
string reason # what it waits for, or why it failed
string fleet  # the one that took it
