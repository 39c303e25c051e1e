"""The token ids that every vocabulary reserves."""

PAD, UNKNOWN, START, END, SEG, TITLE = range(6)
FIRST_WORD = 6
