"""Measures the model on a programme's own graded photographs, and adapts its last layer to them."""
