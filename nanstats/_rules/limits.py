"""Beyond these, a call is refused before it allocates. Such a size is nearly always a slip."""

MAX_QUANTILES = 10**6

# A filter's box may have this many entries, or as many as the array if that is more.
MAX_BOX = 2**22

# Without `num_labels`, a label may be this large, or this many times the number of labels.
MAX_LABEL = 2**24
MAX_GROUPS_PER_LABEL = 100
