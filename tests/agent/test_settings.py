import pytest

from pocketrec_agent.settings import load_settings
from pocketrec_shared.settings import SettingsError


def test_the_environment_overrules_the_file_which_overrules_the_defaults(tmp_path):
    (tmp_path / "agent.toml").write_text('[sync]\nflush_s = 5\nhost = "file"\n')
    settings = load_settings(None, {"POCKETREC_AGENT_DATA": str(tmp_path), "POCKETREC_AGENT_SYNC_HOST": "variable"})
    assert (settings.sync.flush_s, settings.sync.host, settings.sync.max_events) == (5.0, "variable", 200_000)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[sync]\nflush = 5", "no setting 'flush'"),
        ("[sync]\nflush_s = 'soon'", "a value like"),
        ("[sync]\nflush_s = 0", "above 0"),
        ("sync = 1", "section"),
        ("[sync", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, content, cause):
    (tmp_path / "agent.toml").write_text(content)
    with pytest.raises(SettingsError, match=cause):
        load_settings(tmp_path, {})
