import threading

import pytest

from jobs.subject import judge_at
from tests.data.servers import chat_reply, serving
from verigrad.endpoint import Endpoint
from verigrad.errors import UserError
from verigrad.evaluation import Completion


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("VERIGRAD_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def chats(*prompts):
    return [[{"role": "user", "content": prompt}] for prompt in prompts]


def test_completions_keep_their_order_under_bounded_concurrency():
    together, room, bodies = threading.Barrier(3, timeout=30), threading.Semaphore(3), []

    def answer(request):
        if request.path == "/v1/models":
            return 200, {"data": [{"id": "only"}]}
        if not room.acquire(blocking=False):
            return 400, b"too many at once"
        bodies.append(request.json)
        together.wait()
        room.release()
        return chat_reply(request.json["messages"][0]["content"].upper(), "length")

    with serving(answer) as url:
        groups = Endpoint(url, concurrency=3).sample(chats(*"abcdef"), 2, 0.5, 77)
    assert groups == [[Completion(letter, "length")] * 2 for letter in "ABCDEF"]
    assert {(body["model"], body["temperature"], body["max_tokens"]) for body in bodies} == {("only", 0.5, 77)}


def test_passing_trouble_is_retried():
    replies = iter([(429, b"slow down", {"Retry-After": "0"}), (503, b"", {"Retry-After": "0"}), chat_reply(None)])
    with serving(lambda _: next(replies)) as url:
        assert Endpoint(url, "m").sample(chats("a"), 1, 1, 9) == [[Completion("", "stop")]]


def test_a_refused_or_garbled_prompt_spoils_no_other():
    replies = {"long": (400, b"context length exceeded"), "odd": (200, {"choices": []}), "fine": chat_reply("yes")}
    with serving(lambda request: replies[request.json["messages"][0]["content"]]) as url:
        (long,), (odd,), (fine,) = Endpoint(url, "m").sample(chats(*replies), 1, 1, 9)
    assert (long.finish_reason, odd.finish_reason, fine.text) == ("error", "error", "yes")
    assert "context length" in long.text


def test_a_silent_server_times_out():
    done = threading.Event()
    with serving(lambda _: (done.wait(30), chat_reply("late"))[1]) as url:
        with pytest.raises(UserError, match=r"gave no completion: \w+Timeout"):
            Endpoint(url, "m", timeout=0.1, retries=0).sample(chats("a"), 1, 1, 9)
        done.set()


def test_a_server_that_only_fails_is_not_asked_for_everything():
    asked = []
    with serving(lambda request: (asked.append(1), (500, b"down"))[1]) as url, pytest.raises(UserError, match="down"):
        Endpoint(url, "m", retries=0, concurrency=2).sample(chats("a"), 500, 1, 9)
    assert len(asked) < 30


def test_keys_go_only_where_they_belong_and_stay_out_of_messages(monkeypatch):
    sent = []

    def answer(request):
        sent.append(request.headers.get("Authorization"))
        return 401, {"error": f"bad key {sent[-1]}"}

    with serving(answer) as url:
        for name, value in [("OPENAI_API_KEY", "sk-one"), ("OPENAI_BASE_URL", url), ("VERIGRAD_API_KEY", "sk-two")]:
            monkeypatch.setenv(name, value)
            with pytest.raises(UserError, match="Set VERIGRAD_API_KEY") as refusal:
                Endpoint(url, "m").sample(chats("a"), 1, 1, 9)
            assert "sk-" not in str(refusal.value)
    assert sent == [None, "Bearer sk-one", "Bearer sk-two"]


def test_a_judge_on_another_server_does_not_get_the_models_key(monkeypatch):
    sent = []
    monkeypatch.setenv("VERIGRAD_API_KEY", "sk-model")
    monkeypatch.setenv("VERIGRAD_JUDGE_API_KEY", "sk-judge")
    with (
        serving(lambda request: (sent.append(request.headers.get("Authorization")) or 401, {})) as url,
        pytest.raises(UserError, match="Set VERIGRAD_JUDGE_API_KEY"),
    ):
        judge_at(url, "m", "http://127.0.0.1:1/v1", 1).sample(chats("a"), 1, 1, 9)
    assert sent == ["Bearer sk-judge"]


def test_a_url_without_a_scheme_is_refused():
    with pytest.raises(UserError, match="Give the endpoint as"):
        Endpoint("localhost:11434")
