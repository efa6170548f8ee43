import json

import pytest
from huggingface_hub import constants, hf_api

from tests.hub import Hub


@pytest.fixture
def new_node(tmp_path_factory, monkeypatch):
    """Empties the caches."""

    def join():
        folder = tmp_path_factory.mktemp("cache")
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(folder / "token"))
        return folder

    join()
    return join


@pytest.fixture
def hub(new_node, monkeypatch):
    """The library reads its variables once, as it is imported. Pauses are cut short."""
    hub = Hub()
    with hub.open() as variables:
        url = variables["HF_ENDPOINT"]
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        hub.pauses = []
        monkeypatch.setattr("huggingface_hub.utils._http.time", type("Clock", (), {"sleep": hub.pauses.append}))
        yield hub


@pytest.fixture
def model(tmp_path):
    """The files of a model in two shards. Nothing loads them."""
    shards = {"a": "model-1.safetensors", "b": "model-2.safetensors"}
    files = dict.fromkeys(("config.json", "tokenizer.json", "tokenizer_config.json"), "{}")
    files |= {"chat_template.jinja": "{{ messages }}", "README.md": "A model."}
    files |= {"model.safetensors.index.json": json.dumps({"weight_map": shards})}
    (folder := tmp_path / "model").mkdir()
    for name, content in (files | {name: name for name in shards.values()}).items():
        (folder / name).write_text(content)
    return folder
