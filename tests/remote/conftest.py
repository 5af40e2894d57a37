import os

import pytest

ACCOUNTS = ("AWS_", "CLOUDSDK_", "DOCKER_", "GCE_", "GOOGLE_", "HF_", "HOTSTART_", "STORAGE_")


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """None of the developer's accounts or proxies applies, and no metadata service is asked."""
    for name in list(os.environ):
        if name.startswith(ACCOUNTS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
