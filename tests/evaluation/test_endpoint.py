import json
import threading
from collections import Counter

import pytest

from jobs.subject import judge_at
from tests.data.servers import chat_reply, serving
from verigrad.endpoint import Endpoint
from verigrad.errors import UserError
from verigrad.evaluation import Completion
from verigrad.evaluation.judge import ask_judge
from verigrad.records import Task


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


def one(url, temperature=1, prompt="a", **options):
    return Endpoint(url, "m", **options).sample(chats(prompt), 1, temperature, 9)[0][0]


@pytest.mark.parametrize("reason", ["abort", "error", "content_filter", "insufficient_system_resource"])
def test_an_answer_that_the_server_broke_off_is_never_the_models(reason):
    def answer(request):
        return chat_reply("half", reason) if request.json["messages"][0]["content"] == "a" else chat_reply("whole")

    with serving(answer) as url:
        (broken,), (whole,) = Endpoint(url, "m", retries=0).sample(chats("a", "b"), 1, 1, 9)
    assert (broken.finish_reason, whole.text) == ("error", "whole")
    assert reason in broken.text


def test_an_aborted_answer_is_asked_for_again():
    replies = iter([chat_reply("half", "abort"), chat_reply("whole")])
    with serving(lambda _: next(replies)) as url:
        assert one(url) == Completion("whole", "stop")


def test_vllm_takes_nothing_from_the_models_own_sampling_defaults():
    from_the_model = {"repetition_penalty": 1.1, "presence_penalty": 1.5, "frequency_penalty": 0.5}
    from_the_model |= {"temperature": 0.7, "top_k": 20, "top_p": 0.8, "min_p": 0.05}

    def answer(request):
        return chat_reply(json.dumps([request.json.get(name, value) for name, value in from_the_model.items()]))

    with serving(answer) as url:
        assert json.loads(one(url, 0.3).text) == [1, 0, 0, 0.3, 0, 1, 0]


def reasoning_model(request):
    """It refuses one parameter at a time, in OpenAI's words, and thinks for 3,000 tokens."""

    def refusal(name, code, message):
        return 400, {"error": {"message": message, "type": "invalid_request_error", "param": name, "code": code}}

    body = request.json
    for name in sorted(body.keys() & {"top_k", "min_p", "repetition_penalty", "repeat_penalty"}):
        return refusal(name, "unknown_parameter", f"Unknown parameter: '{name}'.")
    for name in sorted(body.keys() & {"max_tokens", "top_p", "presence_penalty", "frequency_penalty"}):
        instead = " Use 'max_completion_tokens' instead." * (name == "max_tokens")
        message = f"Unsupported parameter: '{name}' is not supported with this model.{instead}"
        return refusal(name, "unsupported_parameter", message)
    if body.get("temperature", 1) != 1:
        message = "Unsupported value: 'temperature' does not support 0 with this model. Only the default (1) value is."
        return refusal("temperature", "unsupported_value", message)
    return chat_reply("VERDICT: YES") if body["max_completion_tokens"] > 3000 else chat_reply(None, "length")


def test_a_reasoning_model_can_judge_and_is_measured_only_at_its_own_temperature():
    opinions = []
    with serving(reasoning_model) as url:
        model = Endpoint(url, "m")
        ask_judge(model, [(Task("t", "p"), "answer")] * 3, lambda _, approved, __: opinions.append(approved))
        assert model.sample(chats("a"), 1, 1, 4000) == [[Completion("VERDICT: YES", "stop")]]
        with pytest.raises(UserError, match=r"cannot be measured at temperature 0\.5"):
            model.sample(chats("a"), 1, 0.5, 4000)
    assert opinions == [True] * 3


def test_a_refusal_that_quotes_the_whole_request_costs_no_parameter():
    def answer(request):
        is_long = request.json["messages"][0]["content"] == "long"
        return (
            (400, {"error": "too long", "input": request.json}) if is_long else chat_reply(str(request.json["top_k"]))
        )

    with serving(answer) as url:
        (long,), (short,) = Endpoint(url, "m", concurrency=1).sample(chats("long", "short"), 1, 1, 9)
    assert (long.finish_reason, short.text) == ("error", "0")


def test_a_long_rate_limit_is_waited_out_as_the_server_asks(caplog):
    tries = Counter()

    def answer(request):
        tries[prompt := request.json["messages"][0]["content"]] += 1
        # A client that heeded only the second header would not try again.
        limited = 429, {"error": {"code": "rate_limit_exceeded"}}, {"retry-after-ms": "1", "Retry-After": "3600"}
        return limited if tries[prompt] <= 12 else chat_reply(prompt)

    with serving(answer) as url:
        assert Endpoint(url, "m").sample(chats(*"abc"), 1, 1, 9) == [[Completion(text, "stop")] for text in "abc"]
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ((503, b"loading model", {"retry-after-ms": "1"}), {"patience": 0.05}),
        ((429, b"daily limit", {"Retry-After": "3600"}), {}),
        ((429, {"error": {"code": "insufficient_quota"}}), {}),
    ],
)
def test_a_server_that_stays_unavailable_stops_the_job_and_makes_no_faults(reply, options):
    replies = iter([chat_reply("fine")])
    with serving(lambda _: next(replies, reply)) as url, pytest.raises(UserError, match=f"HTTP {reply[0]}"):
        Endpoint(url, "m", concurrency=1, **options).sample(chats("a", "b"), 1, 1, 9)


def test_a_server_that_is_not_there_is_named():
    with serving(None) as url:
        pass
    with pytest.raises(UserError, match=r"gave no answer: ConnectError.*Check the URL"):
        one(url, retries=0)


def ollama(request, has_own_api=True):
    """It answers with the number of characters that it read, at three to a token."""
    body, is_own = request.json, request.path == "/api/chat"
    if is_own and not has_own_api:
        return 404, b"404 page not found"
    options = {"num_ctx": 4096, "top_k": 40} | (body["options"] if is_own else {})
    prompt = body["messages"][-1]["content"]
    if is_own and not body.get("truncate", True) and len(prompt) > 3 * min(options["num_ctx"], 32768):
        return 400, {"error": "the prompt is longer than the context length currently available to the model"}
    text = f"{min(len(prompt), 3 * options['num_ctx'])} top_k={options['top_k']}"
    if is_own:
        return 200, {"message": {"content": text}, "done": True, "done_reason": "stop", "eval_count": 3}
    return 200, chat_reply(text)[1] | {"system_fingerprint": "fp_ollama"}


def test_ollama_reads_the_whole_prompt_or_none_of_it():
    prompts = chats("x" * 20_000, "x", "x" * 200_000)
    with serving(ollama) as url:
        (long,), (short,), (beyond,) = Endpoint(url, "m").sample(prompts, 1, 1, 9)
    assert (long.text, long.tokens, short.text, beyond.finish_reason) == ("20000 top_k=0", 3, "1 top_k=0", "error")
    with serving(lambda request: ollama(request, has_own_api=False)) as url:
        (long,), (short,), _ = Endpoint(url, "m").sample(prompts, 1, 1, 9)
    assert (long.finish_reason, short.finish_reason) == ("error", "stop")


def test_nothing_meant_for_openai_or_a_proxy_reaches_a_local_server(monkeypatch):
    heard = []
    with serving(lambda _: (403, b"the proxy")) as proxy:
        for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "OPENAI_API_KEY"):
            monkeypatch.setenv(name, "private")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: private\nAuthorization: private")
        for name, value in {"http_proxy": proxy, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        with serving(lambda request: heard.append(str(request.headers)) or chat_reply("yes")) as url:
            assert one(url).text == "yes"
    assert "private" not in heard[0]
