"""A campaign's settings, its protocol, and its facilities, sites and cameras."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.db import transaction
from django.http import Http404
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_view
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, DayField, call, chosen
from okulo.campaigns import staff_tokens
from okulo.campaigns.access import Ability, require, staff_of
from okulo.campaigns.configuration import create_campaign, save_settings
from okulo.campaigns.countries import country_choices
from okulo.campaigns.languages import languages_of
from okulo.campaigns.models import Camera, Campaign, Facility, ReadingPolicy, ReferenceData, Scope, Site
from okulo.campaigns.protocol_changes import save_protocol
from okulo.campaigns.protocols import present_protocol
from okulo.care.owners import hand_steps_to_usual_owner
from okulo.clinical.protocols import DEFAULT_PRESET, LONGEST_INTERVAL_DAYS, PRESETS
from okulo.clinical.schemes import REASONS
from okulo.clinical.steps import Kind, Rule
from okulo.common.errors import Refusal, RefusedError
from okulo.privacy.retention import past_retention


class Settings(StrictDocument):
    name = fields.CharField(max_length=120, required=False)
    country = fields.CharField(allow_blank=True, required=False, help_text="An ISO 3166 code, for reading phones.")
    contact = fields.CharField(max_length=120, allow_blank=True, required=False)
    starts_on = DayField(allow_null=True, required=False)
    ends_on = DayField(allow_null=True, required=False)
    target = fields.IntegerField(min_value=1, max_value=10**9, allow_null=True, required=False)
    language = fields.CharField(required=False)
    reading_policy = fields.ChoiceField(ReadingPolicy.values, required=False)
    assisted = fields.BooleanField(required=False)
    coordinator = fields.CharField(required=False, help_text="The username of the usual owner of next steps.")
    retention_years = fields.IntegerField(min_value=1, max_value=100, allow_null=True, required=False)


class SettingsChange(Settings):
    erase_at_once = fields.BooleanField(default=False, help_text="Needed if people are already past `retention_years`.")


class ListedPlace(StrictDocument):
    name = fields.CharField(max_length=120)
    in_use = fields.BooleanField(required=False)


class FacilityDetails(ListedPlace):
    address = fields.CharField(max_length=200, allow_blank=True, required=False)
    phone = fields.CharField(max_length=40, allow_blank=True, required=False)
    email = fields.EmailField(max_length=254, allow_blank=True, required=False)


class SiteDetails(ListedPlace):
    facility = fields.UUIDField(source="facility_id", allow_null=True, required=False, help_text="Where it refers to.")


class CameraDetails(ListedPlace):
    lens_adapter = fields.BooleanField(required=False)


class CampaignState(Settings):
    id = fields.UUIDField()
    protocol_version = fields.IntegerField()
    facilities = fields.DictField(child=FacilityDetails(), help_text="By id, as are the next two.")
    sites = fields.DictField(child=SiteDetails())
    cameras = fields.DictField(child=CameraDetails())


class NewCampaign(StrictDocument):
    name = fields.CharField(max_length=120)
    preset = fields.ChoiceField(list(PRESETS), default=DEFAULT_PRESET)


class CreatedCampaign(Document):
    id = fields.UUIDField()
    token = fields.CharField(help_text="Yours for the new campaign, with this one's scopes. It is given only once.")


class RuleChange(StrictDocument):
    kind = fields.ChoiceField([kind.value for kind in Kind])
    days = fields.IntegerField(min_value=1, max_value=LONGEST_INTERVAL_DAYS)


class ProtocolChange(StrictDocument):
    preset = fields.ChoiceField(list(PRESETS))
    rules = fields.DictField(
        child=RuleChange(), default=dict, help_text="By reason, those that differ from the preset."
    )


class ProtocolState(Document):
    version = fields.IntegerField()
    scheme = fields.CharField(source="scheme.name")
    rules = fields.DictField(source="stored_rules", help_text="By reason.")


class SettingsView(CampaignView):
    scope = Scope.ADMINISTER

    def state(self) -> Response:
        campaign = Campaign.objects.get(id=self.campaign.id)
        places = {
            "facilities": campaign.facility_set.in_bulk(),
            "sites": campaign.site_set.in_bulk(),
            "cameras": campaign.camera_set.in_bulk(),
        }
        return Response(CampaignState(vars(campaign) | {"coordinator": campaign.coordinator, **places}).data)

    def save(self, row: Campaign | ReferenceData, given: Mapping[str, Any]) -> list[str]:
        """Saves the values that differ, and gives their names."""
        changed = [name for name, value in given.items() if getattr(row, name) != value]
        for name in changed:
            setattr(row, name, given[name])
        save_settings(self.user, row, changed)
        return changed


class ThisCampaign(SettingsView):
    def check_permissions(self, request: Request) -> None:
        """Lets whoever follows people up read the settings, since their other calls need the ids of places."""
        if request.method == "GET":
            require(self.user, Ability.follow_up, self.campaign.id)
        else:
            super().check_permissions(request)

    @call("get_campaign", gives=CampaignState)
    def get(self, _request: Request) -> Response:
        """Get the campaign's settings and places. Any scope will do, for a member who follows people up."""
        return self.state()

    @call("change_campaign", takes=SettingsChange, gives=CampaignState)
    def patch(self, request: Request) -> Response:
        """Change some of the settings."""
        given = SettingsChange.read(request.data)
        is_confirmed = given.pop("erase_at_once")
        if "coordinator" in given:
            owners = staff_of(self.campaign.id, Ability.follow_up)
            given["coordinator"] = chosen(owners, given, "coordinator", by="username")
        self._check(given, is_confirmed=is_confirmed)
        if "coordinator" in self.save(self.campaign, given):
            hand_steps_to_usual_owner(self.campaign.id)
        return self.state()

    def _check(self, given: Mapping[str, Any], *, is_confirmed: bool) -> None:
        choices = {"language": languages_of(self.campaign.id), "country": ["", *dict(country_choices())]}
        for name in choices.keys() & given.keys():
            if given[name] not in choices[name]:
                raise RefusedError(Refusal.invalid, f"{name}: {_('This is not one of the choices.')}")
        after = vars(self.campaign) | dict(given)
        if after["starts_on"] and after["ends_on"] and after["ends_on"] < after["starts_on"]:
            raise RefusedError(Refusal.invalid, _("The end can't be before the start."))
        years = given.get("retention_years")
        is_new_limit = years != self.campaign.retention_years
        if years and is_new_limit and not is_confirmed and past_retention(self.campaign, years).exists():
            raise RefusedError(
                Refusal.conflict, _("This would erase people at once. To confirm, send “erase_at_once”.")
            )


class Campaigns(SettingsView):
    @call("create_campaign", takes=NewCampaign, gives=CreatedCampaign, status=201)
    @transaction.atomic
    def post(self, request: Request) -> Response:
        """Start another campaign, if your account may."""
        campaign = create_campaign(self.user, **NewCampaign.read(request.data))
        scopes = staff_tokens.scopes_open_to(self.user, campaign.id).intersection(self.token.scopes)
        _token, secret = staff_tokens.issue_token(self.user, campaign, self.user, self.token.name, scopes)
        return Response(CreatedCampaign({"id": campaign.id, "token": secret}).data, 201)


class ThisProtocol(SettingsView):
    @call("get_protocol", gives=ProtocolState)
    def get(self, _request: Request) -> Response:
        """Get the protocol's present version."""
        return Response(ProtocolState(present_protocol(Campaign.objects.get(id=self.campaign.id))).data)

    @call("change_protocol", takes=ProtocolChange, gives=ProtocolState)
    def put(self, request: Request) -> Response:
        """Make a preset, with any of its rules replaced, the next version. An unsafe rule is refused."""
        given = ProtocolChange.read(request.data)
        if not given["rules"].keys() <= REASONS.keys():
            raise RefusedError(Refusal.invalid, f"rules: {_('This is not one of the choices.')}")
        rules = {REASONS[name]: Rule(Kind(rule["kind"]), rule["days"]) for name, rule in given["rules"].items()}
        save_protocol(self.user, self.campaign, given["preset"], rules)
        return self.get(request)


class PlaceView(SettingsView):
    model: type[ReferenceData]
    details: type[Document]

    @transaction.atomic
    def put(self, request: Request, place_id: UUID) -> Response:
        """Add one under an id of your own, or change it. One that is no longer used is retired, with `in_use`."""
        campaign = Campaign.objects.select_for_update(no_key=True).get(id=self.campaign.id)
        place = self.model._default_manager.filter(id=place_id).first() or self.model(id=place_id, campaign=campaign)
        if place.campaign_id != campaign.id:
            raise Http404
        given = self.details.read(request.data)
        chosen(campaign.facility_set.all(), {"facility": given.get("facility_id")}, "facility")
        self.save(place, given)
        return self.state()


@extend_schema_view(put=call("save_facility", takes=FacilityDetails, gives=CampaignState))
class OneFacility(PlaceView):
    model = Facility
    details = FacilityDetails


@extend_schema_view(put=call("save_site", takes=SiteDetails, gives=CampaignState))
class OneSite(PlaceView):
    model = Site
    details = SiteDetails


@extend_schema_view(put=call("save_camera", takes=CameraDetails, gives=CampaignState))
class OneCamera(PlaceView):
    model = Camera
    details = CameraDetails
