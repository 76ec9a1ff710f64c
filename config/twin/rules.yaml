# The rules of a driving lesson. A key that you leave out keeps the value shown here.
# `points` are lost for each mistake. Add `enabled: false` to a rule to switch it off.
version: 1
language: en           # or zh
fullMarks: 100
passMark: 80

lineTouched:
  points: 10
  by: wheels           # or body
  accuracyM: 0.1       # a position that is less sure than this is not judged
wallPassed:
  points: 100
  accuracyM: 0.3
speeding:
  points: 10
  limitKmh: 50
  forS: 1              # over the limit for at least so many seconds
noBelt:                # while the car moves
  points: 100
noIndicator:
  points: 10
  turnDeg: 60          # a turn is a bend of at least this angle
  radiusM: 25          # and of at most this radius
  exceptAt: [parallel-bay, reverse-bay, s-curve]   # the ids of lines near which none is needed
hardBraking:
  points: 5
  limitMps2: 4         # lost speed in m/s², over 0.4 s
stall:                 # switch it off for a car that stops its engine by itself, such as a hybrid
  points: 10
  belowRpm: 300
