"""The clinical rules, as data and pure functions. Nothing here imports Django.

`rules.decide` says what one reading of a visit calls for, and `next_step.plan_care` what a whole record does.
"""
