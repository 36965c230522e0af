from django.urls import path

from okulo_dashboard.views import account, audit, campaigns, case, follow_ups, queue

urlpatterns = [
    path("", account.home, name="home"),
    path("sign-in/", account.sign_in, name="sign-in"),
    path("sign-out/", account.sign_out, name="sign-out"),
    path("set-password/<int:user_id>/<str:token>/", account.choose_password, name="set-password"),
    path("queue/", queue.waiting, name="queue"),
    path("queue/next/", queue.next_case, name="next-case"),
    path("cases/<uuid:visit_id>/", case.case, name="case"),
    path("images/<uuid:capture_id>/", case.image, name="image"),
    path("images/<uuid:capture_id>/heat-map/", case.heat_map, name="heat-map"),
    path("images/<uuid:capture_id>/side/", case.side, name="side"),
    path("referrals/", follow_ups.listing, name="follow-ups"),
    path("referrals/<uuid:follow_up_id>/", follow_ups.detail, name="follow-up"),
    path("referrals/<uuid:follow_up_id>/contact/", follow_ups.contact, name="contact"),
    path("campaigns/", campaigns.listing, name="campaigns"),
    path("campaigns/<uuid:campaign_id>/", campaigns.detail, name="campaign"),
    path("campaigns/members/<int:membership_id>/remove/", campaigns.remove_member, name="remove-member"),
    path("campaigns/members/<int:membership_id>/token/", campaigns.issue_token, name="issue-token"),
    path("campaigns/devices/<uuid:device_id>/revoke/", campaigns.revoke_device, name="revoke-device"),
    path("audit/", audit.events, name="audit"),
]
