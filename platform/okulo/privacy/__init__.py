"""Work on all that is held about a person: merging, erasure, retention and their own copy."""
