import pytest

from agent_graph.config.policy_file import load_policy
from agent_graph.config.settings import load_settings
from guards.core.errors import InputError


def test_a_flag_beats_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "warrant.toml").write_text('planner = "ollama"\ncatalog = "meta.json"\nmodel = "m"')
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    found = load_settings()
    assert (found.planner, found.model, found.catalog) == (
        "rules",
        "m",
        (str(tmp_path / "meta.json"),),
    )
    assert load_settings(planner="auto").planner == "auto"
    monkeypatch.setenv("DATAHUB_GMS_URL", "http://127.0.0.1:9")
    assert load_settings().catalog == ()
    assert load_settings(catalog=["demo"]).catalog == ("demo",)


def test_the_datahub_file_is_the_last_resort_and_its_token_stays_with_its_server(
    tmp_path, monkeypatch
):
    (tmp_path / ".datahubenv").write_text("gms:\n  server: http://127.0.0.1:9\n  token: abc\n")
    assert load_settings().gms_token.get_secret_value() == "abc"
    monkeypatch.setenv("DATAHUB_GMS_URL", "http://127.0.0.1:10")
    assert load_settings().gms_token is None


def test_a_checked_out_file_cannot_name_a_program(tmp_path):
    (tmp_path / "warrant.toml").write_text('mcp_command = "anything"')
    with pytest.raises(InputError, match="no such setting"):
        load_settings()


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("WARRANT_NOW", "yesterday")
    with pytest.raises(InputError, match="`WARRANT_NOW`"):
        load_settings()


def test_a_policy_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_bytes(b"\xef\xbb\xbfversion = 1\r\n[change]\r\nblock_at = 90\r\n")
    assert load_policy(path).change.block_at == 90


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2", "this release reads 1"),
        ("[change\n", "not valid TOML"),
        ("[change]\nblock-at = 5", "no such setting"),
        ("[change]\nblock_at = 5", "must not be above"),
        ("[rules.missing_owner]\npoints = 5", "did you mean `missing-owner`"),
        ('[rules.evidence-gap]\nseverity = "pass"', "cannot go below `review`"),
        ('[[waivers]]\nrule = "no-assertion"\nexpires = 2030-01-01', "reason"),
        ('[[waivers]]\nrule = "no-assertion"\nreason = "soon"', "expires"),
        (
            '[[waivers]]\nrule = "evidence-gap"\nreason = "x"\nexpires = 2030-01-01',
            "cannot be waived",
        ),
    ],
)
def test_a_bad_policy_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_policy(tmp_path / "policy.toml")


def test_a_clock_in_digits_is_a_date_and_never_seconds_since_1970(monkeypatch):
    for spelling in ("20300115", "2030-01-15t00:00:00z", "1894665600"):
        monkeypatch.setenv("WARRANT_NOW", spelling)
        assert load_settings().now.isoformat() == "2030-01-15T00:00:00+00:00"
    monkeypatch.setenv("WARRANT_NOW", "2030")
    with pytest.raises(InputError, match=r"WARRANT_NOW.*ISO 8601"):
        load_settings()


@pytest.mark.parametrize("line", ['catalog = ""', 'catalog = "~no-such-user/x"', "timeout = inf"])
def test_a_setting_that_cannot_work_is_an_input_error(tmp_path, line):
    (tmp_path / "warrant.toml").write_text(line)
    with pytest.raises(InputError):
        load_settings()


def test_the_policy_may_be_in_the_home_folder(tmp_path):
    (tmp_path / "warrant.toml").write_text('policy = "~/team.toml"')
    assert load_settings().policy == tmp_path / "team.toml"
