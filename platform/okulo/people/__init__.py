"""Work on a whole person's record: the roster, merging, erasure and their own copy."""
