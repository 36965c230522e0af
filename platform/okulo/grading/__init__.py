"""The reading queue, readers' grades, and how a case comes to its final grade.

Pages and the API call these:

- `workflow.save_reading(reader, visit, Submission(...))` and `workflow.amend_reading(...)`. Either raises
  `workflow.SecondLookError` where a campaign's only ophthalmologist must look again. She then sends the same call with
  other grades, or with `confirmed=True`. Call them outside any transaction, so that her first answer is kept.
- `queue.take_next`, `open_case`, `renew`, `release`, `may_read`, `has_read` and `urgent_ahead_of`.
- `readings.amendable` and `standing_readings`; `opinions.may_see_model` and `may_see_readings`.
- `Case.objects.visible_to`, `offered_to` and `blind_to`; `Reading.objects.recent_by`.

Sides are proposed and set in `pictures.sides`, and the model's results are read through `analysis.captures`.
The rules are in `clinical.consensus` and `clinical.grade_checks`. Only `workflow` writes a case.
"""
