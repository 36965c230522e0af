"""In server mode, notices leave from `okulo beat`."""

import json

import pytest

from tests import pages
from tests.server.gateways import stand_in
from tests.services import eventually


@pytest.mark.parametrize("either_mode", ["server"], indirect=True)
def test_a_gateway_set_up_in_the_dashboard_sends_a_lists_texts_under_beat(either_mode, open_page):
    inbox = []

    def webhook(_request, body):
        inbox.append(json.loads(body))
        return 200, {}

    either_mode.env["OKULO_GATEWAY_NETWORKS"] = "127.0.0.1"
    system = either_mode.start(web_only=True)
    with stand_in(webhook) as port:
        page = pages.sign_in(open_page(), system, "administrator")
        page.goto(pages.open_tab(page, "Messages").url.replace("messages/", "people/add/"))
        page.get_by_label("Name", exact=True).fill("Synthetic Person")
        page.get_by_label("Phone", exact=True).fill("+233205550147")
        page.get_by_label("Phone", exact=True).press("Enter")
        page.get_by_role("link", name="Book a screening day").wait_for()
        pages.open_tab(page, "Messages")
        page.get_by_label("Gateway", exact=True).select_option("webhook")
        page.get_by_label("Web address").fill(f"http://127.0.0.1:{port}/")
        page.locator("button[value=gateway]").click()
        page.get_by_label("Send texts from").fill("00:00")
        page.get_by_label("Send texts until").fill("23:59")
        page.locator("button[value=hours]").click()
        page.goto(f"{system.url}/referrals/?tab=invited")
        page.get_by_role("link", name="Letters and texts").click()
        page.get_by_label("A text, to those").check()
        pages.click_and_confirm(page.get_by_role("button", name="Write to them"))
        page.get_by_text("Texts queued: 1.").wait_for()
        assert inbox == []
        system.spawn("beat", "beat")
        eventually(lambda: system.query("SELECT delivery FROM referrals_notice") == [("sent",)], 120)
    assert [(each["to"], "invited" in each["text"]) for each in inbox] == [("+233205550147", True)]
    assert "Traceback" not in system.log()
