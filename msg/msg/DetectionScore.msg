# How well a defence has told tampered messages from true ones. A figure that is unknown is -1.
string defence
float64 precision
float64 recall
float64 time_to_detect_s
int64 true_positives
int64 false_positives
int64 false_negatives
