"""One module a feature. Views fetch within what the user may see, then call one service."""
