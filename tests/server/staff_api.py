"""Calling the API with a staff token."""

from django.test import Client

from okulo.campaigns import staff_tokens


def bearer(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def token_client(world, user=None, scopes=None):
    """Acts as the campaign's ophthalmologist, or another member, with all the scopes that their roles allow."""
    user = user or world.reader
    scopes = scopes or staff_tokens.scopes_open_to(user, world.campaign.id)
    name = f"Records {world.campaign.staff_tokens.count()}"
    _token, secret = staff_tokens.issue_token(world.administrator, world.campaign, user, name, scopes)
    return bearer(secret)


def search(client, text):
    return client.post("/api/v1/people/search/", {"text": text}, "application/json")


def found(client, text):
    response = search(client, text)
    assert response.status_code == 200, response.text
    return response.json()["results"]


def send_grades(client, visit, **document):
    """An eye is a stage, or all its fields."""
    for eye in ("right", "left"):
        if type(document.get(eye)) is int:
            document[eye] = {"stage": document[eye]}
    return client.post(f"/api/v1/visits/{visit.id}/readings/", document, "application/json")
