"""The web dashboard for ophthalmologists and administrators."""
