"""The demo's made-up programme: people who don't exist, and two years of what never happened to them."""
