"""The built-in task sources, and where their files come from."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

ARITHMETIC = ("prolog", "lisp")
GSM8K_TRAINING_ROWS = 7173
"""GSM8K has no validation split, so the last 300 of its 7,473 training problems serve as one."""


@dataclass(frozen=True)
class Origin:
    """A file on GitHub at a fixed commit. `blob` is its git object id, against which a download is checked."""

    commit: str
    """As owner/repository/commit."""
    path: str
    blob: str
    other_names: tuple[str, ...] = ()
    """What a local copy may be called besides the file's own name."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


@dataclass(frozen=True)
class Split:
    origin: Origin | None = None
    """None where the tasks are made by code."""
    start: int = 0
    stop: int | None = None
    evaluate_only: bool = False


@dataclass(frozen=True)
class BuiltIn:
    about: str
    credit: str
    languages: tuple[str, ...]
    splits: dict[str, Split]
    generator: str | None = None
    """A module with `generate(split, families=, count=)` and `FAMILIES`."""
    adapter: str | None = None
    """A module with `adapt(row, split)`, which gives a published row the usual columns, or None to leave it out."""
    benchmark: str | None = None
    """The source whose test split is kept out of training on this one, whatever the recipe says."""
    answers: Origin | None = None
    """Where the answers are, for a source that has only questions and programs."""
    columns: dict[str, str] = field(default_factory=dict)
    """As in a recipe."""
    required: tuple[str, ...] = ()
    """The origin has rows with nothing in these columns, which are left out."""
    sorted_by_template: bool = False
    """Its first rows are all alike, so `limit` picks evenly spaced ones."""


_GSM8K = "openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c"
_SYMBOLIC = "apple/ml-gsm-symbolic/b6a1625025fc857300203bac9f617e5d8ec99f65"
_PROPER = "yxc-cyber/ProPer/e07329b43271b5954ed43dbabb0214c1d4859e22"
_SVAMP = "arkilpatel/SVAMP/689d7ccac74b9983a2ac7cc3b264f441b99e7c53"
_TLA_PROVE = "LUC-AI4FM/TLA-Prove/9724cefff01df57b6472930169b6d61d941af839"
_TLA_PROVE_REPAIR = "LUC-AI4FM/TLA-Prove/187ca0adfbdae6dba58b7b3fd280a80ee88b40b5"
_TLA_PROVE_CREDIT = "The TLA-Prover authors, LUC-AI4FM/TLA-Prove. Apache-2.0"
_OURS = "Verigrad. Apache-2.0"

GSM8K_TRAIN = Origin(_GSM8K, "grade_school_math/data/train.jsonl", "7d97154b91aef28d01c3301741c81ce90039a4b1")
GSM8K_TEST = Origin(_GSM8K, "grade_school_math/data/test.jsonl", "e4c2ff4942b9a78bd74f04141224c11e28d12dc9")
TLA_BENCHMARK = Origin(
    _TLA_PROVE, "data/processed/diamond_eval_holdout.jsonl", "f38d8f9a2bbc1db0f1f9e68115dc524dfbe0cf48"
)
TLA_DIAMOND = Origin(
    _TLA_PROVE, "outputs/diamond_gen/diamond_generated.jsonl", "de609ea64281399a42781b8e926e79c09a507ae1"
)
TLA_BENCHMARK_MODULES = """
    AdaptiveMutex AdmissionControl AlternatingBit AndersonMutex AravindMutex ArenaAllocator Arp AtomicCommit
    AtomicRegister BackpressureChannel Bankers BinaryHeap BinarySemaphore BlocksWorld BloomCounter BloomFilter
    BuddyAllocator BullyElection ByzantineQuorum ChainReplication Channel ChessKingMoves ColoredHats ContentModeration
    CopyingGc CountDownLatch DistributedLock DocumentApproval EmailVerification FencingToken
"""
TLA_PROVE_COLUMNS = ({"topic_desc", "spec"}, {"_tier", "messages"}, {"spec_id", "reference"}, {"nl", "broken_spec"})
"""A file with one of these sets of columns is taken for TLA-Prover data."""
GSM8K_PROLOG_INSTRUCTION = "Please generate a piece of Prolog code to solve the given math problem."
GSM_SYMBOLIC_COLUMNS = {"original_question", "canary"}

_GENERATED = {"train": Split(), "validation": Split(), "test": Split(evaluate_only=True)}


def _symbolic(name: str, blob: str) -> Split:
    return Split(Origin(_SYMBOLIC, f"generated_data/{name}.jsonl", blob), evaluate_only=True)


def _tla_prove(about: str, train: Origin, validation: Origin | None = None, **rest: Any) -> BuiltIn:
    splits = {"train": Split(train)} | ({"validation": Split(validation)} if validation else {})
    return BuiltIn(about, _TLA_PROVE_CREDIT, ("tla",), splits, benchmark="tla-prove-benchmark", **rest)


BUILT_IN = {
    "tla-generated": BuiltIn(
        "Small generated TLA+ tasks with references",
        _OURS,
        ("tla",),
        _GENERATED,
        generator="verigrad.data.tla_families",
    ),
    "tla-exact": BuiltIn(
        "TLA-Prover's references, with descriptions that determine them",
        f"References: {_TLA_PROVE_CREDIT}. Model-written descriptions: {_OURS}",
        ("tla",),
        {
            "train": Split(TLA_DIAMOND),
            "validation": Split(TLA_DIAMOND),
            "test": Split(TLA_BENCHMARK, evaluate_only=True),
        },
        adapter="verigrad.data.tla_exact",
        benchmark="tla-prove-benchmark",
    ),
    "tla-prove-sft": _tla_prove(
        "The TLA-Prover SFT corpus",
        columns={"reference": "messages"},
        train=Origin(
            _TLA_PROVE,
            "data/processed/diamond_sft_v3.jsonl",
            "92560c32daed31de32b17ccbdbc040e907a0e857",
            ("diamond_sft_v3.rebuilt.jsonl",),
        ),
    ),
    "tla-prove-diamond": _tla_prove("200 generated Diamond modules, the benchmark's among them", train=TLA_DIAMOND),
    "tla-prove-ralph": _tla_prove(
        "Later TLA-Prover prompts with references",
        train=Origin(
            _TLA_PROVE,
            "data/frs_tla_ralph_gen/train.jsonl",
            "21f43ba37edc7d43d99cd21158b56442f5e9c24f",
            ("ralph_gen_train.jsonl",),
        ),
        validation=Origin(
            _TLA_PROVE,
            "data/frs_tla_ralph_gen/dev.jsonl",
            "988bca5d97ba6619856e6f5c1c30e795b63b9c17",
            ("ralph_gen_dev.jsonl",),
        ),
    ),
    "tla-prove-repair": _tla_prove(
        "Broken TLA+ modules and their repairs",
        required=("broken_spec",),
        train=Origin(
            _TLA_PROVE_REPAIR,
            "data/processed/tla_prover_repair_train_v1.jsonl",
            "3b2191b8273db7d7a4543a0aa2f0b6d33490db68",
            ("repair_train_v1.filtered.jsonl",),
        ),
    ),
    "tla-prove-benchmark": BuiltIn(
        "The 30 held-out TLA-Prover problems",
        _TLA_PROVE_CREDIT,
        ("tla",),
        {"test": Split(TLA_BENCHMARK, evaluate_only=True)},
    ),
    "word-problems": BuiltIn(
        "Short generated word problems with programs",
        _OURS,
        ARITHMETIC,
        _GENERATED,
        generator="verigrad.data.word_problems",
    ),
    "gsm8k": BuiltIn(
        "Grade-school word problems, with programs derived from the worked solutions",
        "Cobbe et al. 2021, openai/grade-school-math. MIT",
        ARITHMETIC,
        {
            "train": Split(GSM8K_TRAIN, stop=GSM8K_TRAINING_ROWS),
            "validation": Split(GSM8K_TRAIN, start=GSM8K_TRAINING_ROWS),
            "test": Split(GSM8K_TEST, evaluate_only=True),
        },
        benchmark="gsm8k",
    ),
    "gsm8k-prolog": BuiltIn(
        "GSM8K training problems with Prolog programs",
        "Yang, Chen and Tam 2024, yxc-cyber/ProPer. MIT",
        ("prolog",),
        {
            "train": Split(
                Origin(_PROPER, "proper/data/gsm_prolog_train.jsonl", "64e979d27808dfd1bf5b3cafe182ecc26cd2ee4b"),
                stop=GSM8K_TRAINING_ROWS,
            )
        },
        benchmark="gsm8k",
        answers=GSM8K_TRAIN,
    ),
    "gsm-symbolic": BuiltIn(
        "Variants of GSM8K test problems; p1 and p2 add clauses",
        "Mirzadeh et al. 2024, apple/ml-gsm-symbolic. CC BY-NC-ND 4.0",
        ARITHMETIC,
        {
            "main": _symbolic("GSM_symbolic", "8644707d8edb3179cc53876357b4d0f847f5335f"),
            "p1": _symbolic("GSM_p1", "97d3ee573a68f5ca1e761f32994b5e1315910678"),
            "p2": _symbolic("GSM_p2", "afbac68f0a8d3ffc08b5e8dd7f5641de3dc1e40b"),
        },
        sorted_by_template=True,
    ),
    "mawps": BuiltIn(
        "Word problems of one or two steps, with programs derived from their equations",
        "Koncel-Kedziorski et al. 2016, as published in arkilpatel/SVAMP. MIT",
        ARITHMETIC,
        {
            "train": Split(Origin(_SVAMP, "data/cv_mawps/fold0/train.csv", "f88c68144215255297e0b545008f183e1996635e")),
            "validation": Split(
                Origin(_SVAMP, "data/cv_mawps/fold0/dev.csv", "f97935058545bfd92c0e7c94758263df4eddaaa9")
            ),
        },
        adapter="verigrad.data.mawps",
        benchmark="svamp",
    ),
    "svamp": BuiltIn(
        "Short word problems, varied so that their wording gives nothing away",
        "Patel, Bhattamishra and Goyal 2021, arkilpatel/SVAMP. MIT",
        ARITHMETIC,
        {"test": Split(Origin(_SVAMP, "SVAMP.json", "aad093525105c6331581d7082250b9c22578271e"), evaluate_only=True)},
        adapter="verigrad.data.svamp",
    ),
    "rosetta": BuiltIn(
        "20 programming tasks after Rosetta Code, judged by hidden queries",
        _OURS,
        ("prolog",),
        {"test": Split(evaluate_only=True)},
    ),
}
