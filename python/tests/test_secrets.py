import json
import subprocess

import pytest

KEY = "sk-test-0123456789abcdef"


def test_an_effect_gives_its_real_result_once_and_stores_it_masked(world, cli, monkeypatch):
    # Neither the child process nor the server was started with these.
    monkeypatch.setenv("API_KEY", KEY)
    monkeypatch.setenv("DATABASE_URL", "postgres://app:s3cr3t%2Fpw@db/app")
    monkeypatch.setenv("REGION", "north-east-1")
    result = {"sent": [f"Bearer {KEY}"], "login": "s3cr3t/pw", "region": "north-east-1"}

    @world.agent("a").tool(once="invoice-{invoice}")
    def pay(invoice):
        return result

    assert pay(7) == result
    again = pay(7)
    assert again["sent"][0].startswith("Bearer ***API_KEY:")
    assert again["login"].startswith("***DATABASE_URL:")
    assert again["region"] == "north-east-1"
    log = cli("log", "export").stdout
    assert json.dumps(again["login"]) in log
    assert KEY not in log
    assert "s3cr3t" not in log


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTLP_HEADERS", f"tenant=north-east-1,Authorization=Bearer {KEY}"),
        ("OTLP_HEADERS", f"Authorization=Basic%20{KEY},tenant=north-east-1"),
        ("EXTRA", f"tenant: north-east-1\nx-api-key: {KEY}"),
        ("AUTHORIZATION", f"Bearer {KEY}"),
        ("EXTRA", f"Authorization: Api-Key {KEY}"),
        ("STORE", f"app:{KEY}@tcp(db:3306)/north-east-1"),
        ("FLAGS", f"--use {KEY} north-east-1"),
        ("LINK", f"https://a.test/north-east-1?sig={KEY}"),
    ],
    # The values must not get into PYTEST_CURRENT_TEST.
    ids=lambda text: text[:5],
)
def test_the_secret_part_of_a_variable_is_stored_masked(world, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    call = world.agent("a").tool(once="call")(lambda: [KEY, "north-east-1"])
    call()
    token, tenant = call()
    assert token.startswith(f"***{name}:") and tenant == "north-east-1"


def test_a_report_is_stored_masked(world, project, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    for words in [
        "init -q",
        "add sameworld.toml",
        "-c user.name=t -c user.email=t@localhost commit -qm start",
    ]:
        subprocess.run(["git", *words.split()], check=True)
    report = project / "scan.json"
    report.write_text(json.dumps({"findings": [{"place": "sameworld.toml:2", "claim": f"it leaks {KEY}"}]}))
    assert world.agent("a").add_evidence(report, snapshot="HEAD")["claims"] == 1
    [kept] = project.glob("**/*sameworld/reports/*")
    assert "it leaks ***API_KEY***" in kept.read_text()
