# A run of the autopilot.
bool is_running
string model_id
float64 elapsed_s
int64 steps_total
int64 commands_sent
string last_command        # DirForward and so on
float64 last_throttle
float64 last_steer         # positive to the right
string last_error
bool safety_enabled
bool emergency_stop_active # the safety filter's own, which clears by itself
int64 emergency_stop_count
float64 throttle_max
float64 max_duration_s
int64 repeated_command_count
string stop_reason
string[] assumptions       # about the model's inputs, where it does not say
float64[] probabilities    # of the last step: stop, forward, back, left, right
float64[] last_action      # from -1 to 1, as an environment takes it; none is a stop
float64 loop_interval_s    # 0 until the model is loaded
string[] needs             # the observations that the model takes
bool ends_with_route
