float64 throttle     # -1 to 1
float64 steer        # -1 (left) to 1 (right)
float64 brake        # 0 to 1
BodyTwist[<=1] twist # if present, replaces throttle and steer
Values extensions    # the vehicle's own channels
