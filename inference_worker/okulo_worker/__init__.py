"""Background analysis of uploaded photographs."""
