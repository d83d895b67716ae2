import pytest

from ingester.notifying import targets_for
from ingester.observability.errors import UserError
from ingester.settings.loading import load_settings

MAIL = "mailto://127.0.0.1?from=a@example.com&to=b@example.com,c@example.com"
URLS = [("json", None, "json://127.0.0.1/?a=b"), ("Data Team/mailto", "Data Team", MAIL)]


def load(**variables):
    return load_settings({}, {f"INGESTER_{name.upper()}": value for name, value in variables.items()})


@pytest.mark.parametrize(
    "form", ["{} {}", "{},{}", "{}, {}", "{}\n{}\n", "\ufeff{}\r\n\r\n{}\r\n", " {}\t{} "]
)
def test_a_list_may_be_written_or_saved_in_any_usual_way(form):
    recipients = load(notify=form.format(URLS[0][2], f'"Data Team"={MAIL}')).recipients
    assert [(each.name, each.owner, each.url.get_secret_value()) for each in recipients] == URLS


def test_with_nothing_set_there_is_no_target():
    assert targets_for(load()) == targets_for(load(notify="", alertmanager_url="")) == []


def test_targets_have_names_of_their_own_and_the_settings_show_no_url():
    urls = "http://127.0.0.1/s3cret,http://127.0.0.1/2\n"
    settings = load(notify="json://127.0.0.1/s3cret json://127.0.0.1/2", alertmanager_url=urls)
    names = [each.name for each in targets_for(settings)]
    assert names == ["alertmanager", "alertmanager-2", "json", "json-2"]
    assert "s3cret" not in repr(settings) + settings.model_dump_json()


@pytest.mark.parametrize("text", ["slack:/s3cret team=json://127.0.0.1", "json://127.0.0.1\nhooks/s3cret"])
def test_a_mistyped_url_is_never_taken_for_an_owner(text):
    with pytest.raises(UserError, match="must look like") as raised:
        load(notify=text)
    assert "s3cret" not in str(raised.value)
