import pytest


@pytest.fixture(autouse=True)
def english(monkeypatch):
    """Summaries follow the system's language, and the tests read English ones."""
    monkeypatch.setenv("SKTDT_LANGUAGE", "en")
