"""What happens to each person next: referrals, appointments, contacts, hospital reports and notices."""
