"""Okulo: diabetic retinopathy screening, from phone to referral."""
