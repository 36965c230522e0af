"""What follows from a grade: a referral, a retake or a recall."""
