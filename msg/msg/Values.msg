# Named readings. The value of keys[i] is numbers[i] or, where that is NaN, the next of texts.
string[] keys
float64[] numbers
string[] texts
