version: 1
language: zh
passMark: 90
lineTouched: {by: body, points: 100}
speeding: {limitKmh: 20}
stall: {enabled: false}
