# One tick's questions to one controller. An unanswered one may be repeated.
ControlInput[] inputs
