from tests.deployment import ROOT


def serious_findings(page):
    page.evaluate((ROOT / "node_modules/axe-core/axe.min.js").read_text() + ";0")
    return [
        (page.url, found["id"], found["nodes"][0]["html"][:200], found["nodes"][0]["failureSummary"])
        for found in page.evaluate("axe.run({ preload: false })")["violations"]
        if found["impact"] in {"serious", "critical"}
    ]
