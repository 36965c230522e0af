"""What people do with stored pictures, and what happens when one is damaged."""
