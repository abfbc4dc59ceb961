import json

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
