"""A campaign's staff, their roles, and their phones and tokens."""

from uuid import UUID

from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import transaction
from django.shortcuts import get_object_or_404
from django.urls import reverse
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.accounts.models import User
from okulo.accounts.users import password_link
from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, call, chosen
from okulo.campaigns import devices, members, staff_tokens
from okulo.campaigns.models import Campaign, Role, Scope


class NewMember(StrictDocument):
    username = fields.CharField(max_length=150, validators=[UnicodeUsernameValidator()])
    role = fields.ChoiceField(Role.values)
    facility = fields.UUIDField(required=False, help_text="For hospital staff.")


class MemberChange(StrictDocument):
    action = fields.ChoiceField(["remove", "disable", "enable", "reset", "enrolment_code", "upload_token"])


class HeldRole(Document):
    id = fields.IntegerField()
    username = fields.CharField(source="user.username")
    role = fields.CharField()
    facility = fields.UUIDField(source="facility_id", allow_null=True)
    is_active = fields.BooleanField(source="user.is_active")


class HeldToken(Document):
    id = fields.UUIDField()
    name = fields.CharField()
    username = fields.CharField(source="user.username")
    last_seen_at = fields.DateTimeField(allow_null=True)


class Team(Document):
    members = HeldRole(many=True, help_text="One for each role that someone holds.")
    devices = HeldToken(many=True)
    staff_tokens = HeldToken(many=True)


class ChangedTeam(Team):
    password_link = fields.CharField(required=False, help_text="Each of these is given only once.")
    invitation_link = fields.CharField(required=False, help_text="The username is an outsider's, who must accept.")
    enrolment_code = fields.CharField(required=False)
    upload_token = fields.CharField(required=False)


class TeamView(CampaignView):
    scope = Scope.ADMINISTER

    def team(self, **secrets: str) -> Response:
        team = {
            "members": self.campaign.memberships.select_related("user").order_by("user__username", "role"),
            "devices": self.campaign.devices.live().select_related("user").order_by("created_at"),
            "staff_tokens": self.campaign.staff_tokens.live().select_related("user").order_by("created_at"),
        }
        return Response(ChangedTeam(team | secrets).data)

    def with_password_link(self, user: User) -> Response:
        return self.team(password_link=self.request.build_absolute_uri(password_link(user)))


class Members(TeamView):
    @call("get_team", gives=Team)
    def get(self, _request: Request) -> Response:
        """Get the members, and the phones and tokens that work."""
        return self.team()

    @call("add_member", takes=NewMember, gives=ChangedTeam)
    def post(self, request: Request) -> Response:
        """Give someone a role, and make their account if they have none."""
        given = NewMember.read(request.data)
        username = User.normalize_username(given["username"])
        facility = chosen(self.campaign.facility_set.all(), given, "facility")
        with transaction.atomic():
            campaign = Campaign.objects.select_for_update(no_key=True).get(id=self.campaign.id)
            if outsider := members.outsider_named(campaign, username):
                offer = members.invite(self.user, campaign, outsider, given["role"], facility)
                return self.team(invitation_link=request.build_absolute_uri(reverse("invitation", args=[offer.id])))
            user = members.add_member(self.user, campaign, username, given["role"], facility)
        needs_no_link = user.has_usable_password() or given["role"] == Role.FIELD_WORKER
        return self.team() if needs_no_link else self.with_password_link(user)


class OneMember(TeamView):
    @call("change_member", takes=MemberChange, gives=ChangedTeam)
    def post(self, request: Request, membership_id: int) -> Response:
        """Take a role away; disable, enable or reset its holder's account; or sign a field worker's device in."""
        member = get_object_or_404(self.campaign.memberships, id=membership_id)
        match MemberChange.read(request.data)["action"]:
            case "enrolment_code":
                return self.team(enrolment_code=devices.make_enrolment_code(self.user, member))
            case "upload_token":
                _device, token = devices.enrol(self.user, member.user, self.campaign, "Upload token")
                return self.team(upload_token=token)
            case "reset":
                return self.with_password_link(members.reset_account(self.user, member))
            case "remove":
                members.remove_member(self.user, member)
            case action:
                members.set_active(self.user, member, active=action == "enable")
        return self.team()


class Revoke(TeamView):
    @call("revoke_token", gives=Team)
    def post(self, _request: Request, token_id: UUID) -> Response:
        """End a device's token or a staff token, for good."""
        if device := self.campaign.devices.filter(id=token_id).first():
            devices.revoke(self.user, device)
        else:
            staff_tokens.revoke_token(self.user, get_object_or_404(self.campaign.staff_tokens, id=token_id))
        return self.team()
