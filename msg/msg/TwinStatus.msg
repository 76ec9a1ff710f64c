# A Status of the twin protocol.
int64 ts_ms
string state # loading, ready, running, paused, stopped, playback or error
bool scene_loaded
string scene_id
bool spawn_point_found
bool is_recording
string record_id
int64 recorded_frames
float64 recorded_s
float64 fps
float64 render_ms
float64 physics_ms
float64 encode_ms
int64 last_drive_seq
int64 last_drive_ts_ms
int64 lost_frames
int64 error_code # 0 for none
string error_message
int64 lesson_score # -1 while no lesson is judged
int64 mistake_count
float64[] mistake_times_s # of the latest, since the run's first sample
string[] mistake_kinds
string[] mistake_texts
string[] not_judged
int64 port # on which the twin listens
