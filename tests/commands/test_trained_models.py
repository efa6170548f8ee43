"""`export`, `eval` and `data grow` on runs of a tiny model."""

import copy
import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import peft
import pytest
import safetensors.torch
import torch
import transformers
import yaml

from cluster.local import start_head
from jobs import serving
from jobs.machine import Memory
from learners.policy import lora_config
from learners.weight_files import model_files
from tests.commands.helpers import in_new_process, rows, sums
from tests.data.helpers import write_jsonl
from tests.s3 import S3Server
from tests.tiny import STOP, plain_logprobs, save_tiny, tiny_model, tiny_tokenizer
from verigrad.evaluation.statistics import rate
from verigrad.model_settings import LoraSettings
from verigrad.models import ADAPTER_WEIGHTS
from verigrad.settings import Settings
from verigrad.storage.run import Run

PROMPT, COMPLETION = [0, 40, 41, 42], [50, 300, 7, 99, STOP]
INSTRUCTIONS = "Add."
TRANSFORMERS = "--set=rollout.engine=transformers"
VLLM_LOGPROBS = """
import json, sys, torch, vllm
from vllm.lora.request import LoRARequest
torch._dynamo.config.disable = True
ids, merged, adapter = json.loads(sys.argv[1]), sys.argv[2], sys.argv[3]
small = dict(enforce_eager=True, kv_cache_memory_bytes=2**24, max_model_len=64, distributed_executor_backend="uni")
engine = vllm.LLM(merged, dtype="bfloat16", enable_lora=True, **small)
for lora in (None, LoRARequest("adapter", 1, adapter)):
    asked = vllm.SamplingParams(max_tokens=1, prompt_logprobs=0)
    (result,) = engine.generate({"prompt_token_ids": ids}, asked, lora_request=lora, use_tqdm=False)
    print("logprobs", json.dumps([step[token].logprob for token, step in zip(ids[1:], result.prompt_logprobs[1:])]))
"""


def save_run(url, base, files, tasks, lora):
    recipe = {
        "run": {"dir": str(url)},
        "model": {"name": str(base), "dtype": "float32", "lora": lora},
        "language": {"name": "prolog", "options": {"system_prompt": INSTRUCTIONS}},
        "data": {"train": "word-problems", "test": str(tasks)},
        "rollout": {"max_tokens": 12},
        "train": {"steps": 2},
    }
    with Run.take_over(url, Settings(**recipe).model_dump(mode="json"), lambda _: True) as run:
        run.save_checkpoint("grpo-000001", {}, files.items())
        for stage, step, scores in (("base", 0, [0, 0, 0, 0]), ("grpo", 2, [1, 1, 1, 0])):
            run.log_eval({"stage": stage, "step": step, "split": "test"} | rate("pass_at_1", scores))
        run.save_checkpoint("grpo-000002", {}, [*files.items(), ("optimizer/updates.json", b"2")], "grpo")
        run.wait()
    return url


def with_adapter(model, folder, lora):
    torch.manual_seed(1)
    config = lora_config(lora)
    config.init_lora_weights = False
    adapted = peft.get_peft_model(copy.deepcopy(model), config).eval()
    adapted.save_pretrained(folder)
    return adapted, {path.name: path.read_bytes() for path in folder.glob("adapter*")}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    base, tasks = save_tiny(folder / "base"), write_jsonl(folder / "sums.jsonl", sums((3, 4), (15, 16)))
    model, files = with_adapter(tiny_model(), folder / "peft", LoraSettings())
    run = save_run(folder / "run", base, files, tasks, {})
    return SimpleNamespace(base=base, tasks=tasks, model=model, files=files, run=run)


@torch.no_grad()
def logprobs(model):
    return plain_logprobs(model, PROMPT, COMPLETION)


def load_whole(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")


def greedy_texts(model, tasks):
    tokenizer, texts = tiny_tokenizer(), []
    for task in rows(tasks.read_text()):
        chat = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": task["question"]}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        ids = model.generate(**prompt, max_new_tokens=12, do_sample=False)[0, prompt["input_ids"].shape[1] :]
        texts.append(tokenizer.decode(ids, skip_special_tokens=True))
    return texts


def completions(folder):
    return [row["completion"] for row in rows(Path(folder, "samples.jsonl").read_text())]


def test_both_exports_give_the_checkpoints_logprobs_in_peft_and_transformers(verigrad, trained):
    verigrad("export", trained.run, "--out=adapter")
    verigrad("export", trained.run, "--out=merged", "--merged")
    expected = logprobs(trained.model)
    assert (expected - logprobs(tiny_model())).abs().mean() > 0.1
    for model in (peft.AutoPeftModelForCausalLM.from_pretrained("adapter"), load_whole("merged")):
        torch.testing.assert_close(logprobs(model), expected, atol=1e-4, rtol=0)
    for folder in ("adapter", "merged"):
        assert transformers.AutoTokenizer.from_pretrained(folder).chat_template == tiny_tokenizer().chat_template
        assert not [*Path(folder).glob("optimizer"), *Path(folder).glob("verigrad*")]


def test_both_exports_give_the_checkpoints_logprobs_in_vllm(verigrad, trained, monkeypatch):
    """One engine serves both: the merged model alone, and then with the adapter on top, which applies it twice."""
    verigrad("export", trained.run, "--out=adapter")
    assert "Rounding" in verigrad("export", trained.run, "--out=merged", "--merged", "--dtype=bfloat16").out
    quiet = {"VLLM_NO_USAGE_STATS": "1", "VLLM_ENABLE_V1_MULTIPROCESSING": "0", "VLLM_CPU_OMP_THREADS_BIND": "nobind"}
    for name, value in quiet.items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-c", VLLM_LOGPROBS, json.dumps(PROMPT + COMPLETION), "merged", "adapter"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    lines = [line.removeprefix("logprobs") for line in done.stdout.splitlines() if line.startswith("logprobs")]
    once, twice = (torch.tensor(json.loads(line)[-len(COMPLETION) :]) for line in lines)
    doubled = copy.deepcopy(trained.model)
    for module in doubled.modules():
        if isinstance(module, peft.tuners.lora.LoraLayer):
            module.scale_layer(2)
    assert (logprobs(doubled) - logprobs(trained.model)).abs().mean() > 0.2
    assert (once - logprobs(trained.model)).abs().mean() < 0.04
    assert (twice - logprobs(doubled)).abs().mean() < 0.04


def test_a_mixture_of_experts_is_merged_exactly(verigrad, trained, tmp_path):
    lora = {"targets": ["q_proj", "o_proj"]}
    model, files = with_adapter(tiny_model("gpt_oss"), tmp_path / "peft", LoraSettings(**lora))
    save_run(tmp_path / "run", save_tiny(tmp_path / "base", "gpt_oss"), files, trained.tasks, lora)
    verigrad("export", "run", "--out=merged", "--merged")
    torch.testing.assert_close(logprobs(load_whole("merged")), logprobs(model), atol=1e-4, rtol=0)


def test_a_run_that_trained_all_weights_is_exported_whole(verigrad, trained, tmp_path):
    model = tiny_model(seed=5)
    files = dict(model_files(model.named_parameters())) | {"config.json": (trained.base / "config.json").read_bytes()}
    save_run(tmp_path / "run", trained.base, files, trained.tasks, None)
    verigrad("export", "run", "--out=whole")
    torch.testing.assert_close(logprobs(load_whole("whole")), logprobs(model))
    shutil.copytree("run/models/grpo", "alone")
    assert "--set model.name" in verigrad("export", "alone", "--out=other", status=2).err
    verigrad("export", "alone", "--out=other", f"--set=model.name={trained.base}")
    assert "scores are unknown" in Path("other/README.md").read_text()


def test_the_card_gives_the_recipe_the_data_and_only_its_own_checkpoints_scores(verigrad, trained):
    verigrad("export", trained.run / "models" / "grpo", "--out=last")
    card = Path("last/README.md").read_text()
    assert "| base, test | **this model** (grpo step 2), test |" in card
    assert "| pass@1 | 0.0% 0/4 [0, 49] | 75.0% 3/4 [30, 95] |" in card
    assert "| Training | `word-problems` | Verigrad. Apache-2.0 |" in card
    recipe = yaml.safe_load(card.partition("## Recipe\n\n```yaml")[2].partition("```")[0])
    assert (recipe["run"], recipe["train"]["steps"]) == ({"seed": 0}, 2)
    verigrad("export", min((trained.run / "checkpoints").iterdir()), "--out=first")
    card = Path("first/README.md").read_text()
    assert "was not evaluated" in card
    assert "this model" not in card


def test_the_card_names_nothing_of_the_users_unless_asked(verigrad, trained):
    stored = json.loads((shutil.copytree(trained.run, Path("run")) / "run.json").read_text())
    stored["settings"]["train"]["start"] = "s3://secret/run"
    stored["settings"]["language"]["options"]["interpreter"] = "secret-swipl"
    stored["settings"]["data"]["train"] |= {"source": "gsm8k", "path": "secret"}
    stored["settings"]["data"]["test"] |= {
        "source": "hf://secret/sums",
        "split": "secret",
        "columns": {"answer": "secret"},
    }
    Path("run/run.json").write_text(json.dumps(stored | {"facts": {"tlc_jar": "/secret/tools.jar"}}))
    verigrad("export", "run", "--out=public")
    card = Path("public/README.md").read_text()
    assert "secret" not in card and str(trained.base.parent) not in card
    assert "GRPO did not start from the base model" in card and "`gsm8k`" in card
    verigrad("export", "run", "--out=named", "--name-files")
    assert "hf://secret/sums" in Path("named/README.md").read_text()


def test_a_merged_export_keeps_a_small_update_of_a_bfloat16_model(verigrad, trained, tmp_path):
    base = save_tiny(tmp_path / "base", dtype=torch.bfloat16)
    small = {name: 1e-2 * each for name, each in safetensors.torch.load(trained.files[ADAPTER_WEIGHTS]).items()}
    save_run(
        tmp_path / "run", base, trained.files | {ADAPTER_WEIGHTS: safetensors.torch.save(small)}, trained.tasks, {}
    )
    assert "Rounding" not in verigrad("export", "run", "--out=merged", "--merged").out
    name = "model.layers.0.self_attn.q_proj"
    update = load_whole("merged").get_submodule(name).weight - load_whole(base).get_submodule(name).weight
    down, up = (small[f"base_model.model.{name}.lora_{side}.weight"] for side in "AB")
    assert torch.dist(update, 2 * up @ down) < 0.01 * update.norm()


def test_an_adapter_of_a_base_model_with_a_relative_path_loads_from_elsewhere(verigrad, trained, monkeypatch):
    shutil.copytree(trained.base, "nearby")
    verigrad("export", trained.run, "--out=adapter", "--set=model.name=nearby")
    monkeypatch.chdir("adapter")
    model = peft.AutoPeftModelForCausalLM.from_pretrained(".")
    torch.testing.assert_close(logprobs(model), logprobs(trained.model), atol=1e-4, rtol=0)


def test_a_failed_export_leaves_nothing(verigrad, trained, tmp_path):
    other = save_tiny(tmp_path / "other", num_hidden_layers=1)
    shown = verigrad("export", trained.run, "--out=out", "--merged", f"--set=model.name={other}", status=2)
    assert "base model that it was trained from" in shown.err
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


def test_an_adapter_that_merging_would_get_wrong_is_refused(verigrad, trained):
    verigrad("export", trained.run, "--out=adapter")
    config = Path("adapter/adapter_config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"use_rslora": True}))
    assert "use_rslora" in verigrad("eval", "adapter", "rosetta", status=2).err


def test_eval_samples_a_run_on_s3_with_its_own_weights_prompt_and_tasks(verigrad, trained, tmp_path, monkeypatch):
    expected = greedy_texts(trained.model, trained.tasks)
    assert expected != greedy_texts(tiny_model(), trained.tasks)
    with S3Server(tmp_path / "s3") as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        url = save_run(server.new_url(), trained.base, trained.files, trained.tasks, {})
        shown = verigrad("eval", f"{url}/models/grpo", "--temperature=0", TRANSFORMERS, "--out=out", "--json")
        assert "aws s3 mb" in verigrad("eval", "s3://absent/run", status=2).err
        before = server.client.list_objects_v2(Bucket="runs")["Contents"]
        assert "written, listed and read" in verigrad("doctor", "--only=storage", f"--storage={url}").out
        assert "aws s3 mb" in verigrad("doctor", "--only=storage", "--storage=s3://absent/run", status=1).out
        assert server.client.list_objects_v2(Bucket="runs")["Contents"] == before
    assert completions("out") == expected
    assert json.loads(shown.out)["setup"]["checkpoint"] == "grpo-000002"


def test_eval_uses_the_cluster_that_the_user_names(trained):
    with closing(start_head("--num-cpus=2")) as head:
        done = in_new_process(
            "eval", trained.run, "--temperature=0", TRANSFORMERS, "-oout", "--json", RAY_ADDRESS=head.address
        )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["tasks"] == 2
    assert completions("out") == greedy_texts(trained.model, trained.tasks)


def test_a_prompt_that_is_too_long_is_counted_and_not_cut(verigrad, trained):
    shown = verigrad("eval", trained.run, TRANSFORMERS, "--set=data.max_prompt_tokens=48", "-oout", "--json")
    assert [json.loads(shown.out)[name] for name in ("faults", "pass_at_1_total")] == [1, 2]
    assert "data.max_prompt_tokens is 48" in completions("out")[1]


def test_grow_and_generate_sample_a_run(verigrad, trained):
    options = [TRANSFORMERS, "--max-tokens=1", "--samples=3"]
    shown = verigrad("data", "grow", trained.tasks, "--model", trained.run, "-ogrown.jsonl", *options, status=2)
    assert "6 (cut off)" in shown.err
    assert "The best of 6" in verigrad("generate", trained.run, "Add 1 to 2.", "--repairs=1", *options, status=3).err


def test_a_model_that_cannot_be_served_gets_a_fix(verigrad, trained, monkeypatch):
    def failure(model, *options):
        return verigrad("eval", model, trained.tasks, "--language=prolog", TRANSFORMERS, *options, status=2).err

    assert "Lower --max-tokens" in failure(trained.base, "--max-tokens=100000")
    shutil.copytree(trained.base, "damaged")
    Path("damaged/model.safetensors").write_bytes(b"half")
    assert "Check the model's files" in failure("damaged")
    monkeypatch.setattr(serving, "memory", lambda: Memory(2**30, 2**10))
    assert "Too little memory" in failure(trained.base)
