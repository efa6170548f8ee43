"""Models from a hub that fails, and which model exactly a pin stands for."""

import os
import shutil
import socket
import subprocess

import pytest
from huggingface_hub import constants, hf_hub_download
from huggingface_hub.utils import _http

from tests.hub import RATE_LIMITED, UNAVAILABLE
from verigrad import model_files
from verigrad.errors import UserError
from verigrad.model_settings import ModelSettings
from verigrad.models import model_folder, pinned

ON_HUB = ModelSettings(name="me/model")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "README.md"}


@pytest.mark.parametrize("call", ["/api/", "/tree/", "chat_template", "model-2"])
@pytest.mark.parametrize("failure", [UNAVAILABLE, (500, b""), (504, b"")], ids=lambda failure: failure[0])
def test_a_new_node_waits_out_five_minutes_of_failures_in_any_call(hub, new_node, model, call, failure):
    hub.push("me/model", model)
    resolved = pinned(ON_HUB)
    new_node()
    hub.failure = lambda request: call in request.path and sum(hub.pauses) < 300 and failure
    assert contents(model_folder(resolved, in_mid_run=True)) == contents(model)
    assert sum(hub.pauses) >= 300


@pytest.mark.parametrize(("in_mid_run", "seconds"), [(False, range(10)), (True, range(600, 700))])
def test_only_a_node_of_a_running_job_waits_for_a_hub_that_it_cannot_reach(
    hub, model, monkeypatch, in_mid_run, seconds
):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setattr(_http, "close_session", lambda: None)  # a new client for each try takes long
        with pytest.raises(UserError, match="Check the name and the network"):
            model_folder(ON_HUB, in_mid_run=in_mid_run)
    assert sum(hub.pauses) in seconds


def test_offline_mode_uses_the_cache_and_never_waits(hub, new_node, model, monkeypatch):
    hub.push("me/model", model)
    resolved = pinned(ON_HUB)
    folder = model_folder(resolved)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert model_folder(pinned(ON_HUB), in_mid_run=True) == folder
    new_node()
    with pytest.raises(UserError, match="the hub did not provide it"):
        model_folder(resolved, in_mid_run=True)
    assert not hub.pauses


def test_a_rate_limit_is_waited_out_for_as_long_as_the_hub_says(hub, model):
    commit = hub.push("me/model", model)
    hub.failure = lambda request: len(hub.pauses) < 3 and RATE_LIMITED
    assert pinned(ON_HUB).pin.commit == commit
    assert hub.pauses == [2, 2, 2]


def test_a_download_that_is_cut_short_is_completed(hub, model):
    hub.push("me/model", model)
    cuts = [(200, b"mod", {"Content-Length": 19})] * 9
    hub.failure = lambda request: request.command == "GET" and "model-2" in request.path and cuts and cuts.pop()
    assert contents(model_folder(ON_HUB)) == contents(model) and not cuts


def test_a_lasting_outage_is_explained_and_leaves_no_half_model_behind(hub, model):
    hub.push("me/model", model)
    hub.failure = lambda request: "chat_template" in request.path and UNAVAILABLE
    with pytest.raises(UserError, match="the hub did not provide it"):
        model_folder(ON_HUB)
    assert 120 < sum(hub.pauses) < 240
    hub.failure = lambda request: None
    assert contents(model_folder(ON_HUB)) == contents(model)


def test_a_part_that_another_program_cached_does_not_hide_an_outage(hub, model):
    hub.push("me/model", model)
    hf_hub_download("me/model", "config.json")
    hub.failure = lambda request: sum(hub.pauses) < 60 and UNAVAILABLE
    assert contents(model_folder(ON_HUB)) == contents(model)


@pytest.mark.parametrize("wrong", [{"name": "me/typo"}, {"name": "me/model", "revision": "v9"}, {"name": "me/model"}])
def test_what_waiting_cannot_mend_is_refused_at_once(hub, model, wrong, monkeypatch):
    hub.push("me/model", model)
    hub.token = "hf_right"
    with pytest.raises(UserError, match="HF_TOKEN"):
        pinned(ModelSettings(**wrong))
    assert not hub.pauses
    monkeypatch.setenv("HF_TOKEN", hub.token)
    assert contents(model_folder(pinned(ON_HUB))) == contents(model)


def test_a_cache_that_cannot_be_written_is_named(hub, model, monkeypatch):
    hub.push("me/model", model)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(model / "README.md" / "hub"))
    with pytest.raises(UserError, match="set HF_HOME"):
        pinned(ON_HUB)


def test_the_driver_downloads_no_weights_and_a_cached_model_needs_no_hub(hub, model):
    hub.push("me/model", model)
    resolved = pinned(ON_HUB)
    assert not any(path.endswith(".safetensors") for path in hub.asked)
    model_folder(resolved)
    hub.asked.clear()
    assert pinned(ON_HUB) == pinned(ON_HUB, resolved.pin) == resolved and not hub.asked


def test_after_a_model_has_moved_every_node_and_every_later_driver_gets_the_first(hub, new_node, model):
    hub.push("me/model", model)
    first, resolved = contents(model), pinned(ON_HUB)
    (model / "model-2.safetensors").write_text("retrained")
    hub.push("me/model", model)
    for settings in (lambda: resolved, lambda: pinned(ON_HUB, resolved.pin)):
        new_node()
        assert contents(model_folder(settings())) == first


def test_a_rewritten_history_is_followed_only_to_the_same_files(hub, new_node, model):
    first = hub.push("me/model", model)
    recorded = pinned(ON_HUB).pin
    squashed = hub.push("me/model", model)
    hub.commits[first] = None
    new_node()
    assert pinned(ON_HUB, recorded).pin.commit == squashed
    (model / "model-1.safetensors").write_text("retrained")
    hub.push("me/model", model)
    new_node()
    with pytest.raises(UserError, match=f"not the base model .*commit {first}.* weights"):
        pinned(ON_HUB, recorded)


def test_a_copy_in_a_folder_is_the_same_model_whatever_lies_beside_it(hub, model):
    hub.push("me/model", model)
    recorded = pinned(ON_HUB).pin
    for name in ("README.md", "scores.json", "consolidated.safetensors"):
        (model / name).write_text("more")
    assert model_folder(pinned(ModelSettings(name=str(model)), recorded)) == model
    printed = subprocess.check_output("sha256sum model-*.safetensors | sha256sum", shell=True, cwd=model, text=True)
    assert printed.startswith(recorded.weights_sha256)


@pytest.mark.parametrize("name", ["model-2.safetensors", "config.json", "tokenizer.json", "chat_template.jinja"])
def test_a_changed_folder_is_refused_by_drivers_and_nodes_even_with_its_size_and_time(
    new_node, model, name, monkeypatch
):
    monkeypatch.setattr(model_files, "REMEMBERED_BYTES", 0)
    settings = ModelSettings(name=str(model))
    resolved, before = pinned(settings), (model / name).stat()
    while (model / name).stat().st_ctime_ns == before.st_ctime_ns:
        (model / name).write_text("[]".ljust(before.st_size))
        os.utime(model / name, ns=(before.st_atime_ns, before.st_mtime_ns))
    for use in (lambda: pinned(settings, resolved.pin), lambda: model_folder(resolved)):
        with pytest.raises(UserError, match="is not the base model"):
            use()


def test_a_node_finds_the_drivers_folder_from_anywhere_and_never_takes_it_for_a_hub_name(hub, model, monkeypatch):
    monkeypatch.chdir(model.parent)
    resolved = pinned(ModelSettings(name="model"))
    monkeypatch.chdir("/")
    assert model_folder(resolved) == model
    shutil.rmtree(model)
    with pytest.raises(UserError, match="Copy it to every node"):
        model_folder(resolved)
    assert not hub.asked
