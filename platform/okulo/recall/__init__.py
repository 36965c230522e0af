"""Call and recall: screening days, filling them from those who are due, and ringing people."""
