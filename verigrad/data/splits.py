"""Tells from their names which of a folder's files belong to a split."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from verigrad.data.rows import SUFFIXES
from verigrad.errors import UserError

log = logging.getLogger(__name__)

SPELLINGS = {
    "train": ("train", "training", "trainset"),
    "validation": ("validation", "valid", "val", "dev", "valset", "devset"),
    "test": ("test", "testing", "testset"),
}
SPLIT_WORDS = {word: split for split, words in SPELLINGS.items() for word in words}
NOT_FOR_TRAINING = {"eval", "evaluation", "holdout", "heldout"}
"""People use these for validation and for tests alike, so they only keep a file out of training."""
NOT_DATA = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
UNREADABLE_DATA = (".gz", ".bz2", ".xz", ".zst", ".zip", ".xls", ".xlsx")
SHARD = re.compile(r"(\w+)-\d+-of-\d+")
WORD_IN_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def data_files(names: Sequence[str]) -> list[str]:
    paths = map(PurePosixPath, sorted(names))
    return [str(path) for path in paths if path.suffix.lower() in SUFFIXES and path.name not in NOT_DATA]


def visible(names: Sequence[str]) -> list[str]:
    """The TLA+ Toolbox keeps copies of each module in a folder of its own."""
    return [n for n in names if not any(part[0] == "." or part.endswith(".toolbox") for part in n.split("/") if part)]


def names_under(folder: Path, walked: set[Path] | None = None) -> list[str]:
    """Links to folders are followed, but for those that would give a file twice."""
    walked = set() if walked is None else walked
    walked.add(folder.resolve())
    found = []
    for name in visible(sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))):
        if (path := folder / name).is_file():
            found.append(name)
        elif path.is_symlink() and path.is_dir():
            target = path.resolve()
            if not any(target.is_relative_to(other) or other.is_relative_to(target) for other in walked):
                found += [f"{name}/{inner}" for inner in names_under(path, walked)]
    return found


def report_unread(where: object, names: Sequence[str], why: str) -> None:
    if names:
        more = f" and {len(names) - 3:,} more" * (len(names) > 3)
        log.warning("Not read from %s: %s%s (%s).", where, ", ".join(names[:3]), more, why)


def pick_files(
    names: Sequence[str], where: str, split: str | None, purpose: str | None, declared: Mapping[str, str] = {}
) -> list[str]:
    """The data files of one split, told by a word such as `train` in their paths. Files without one are all taken.

    `declared` gives files their splits, as a data set's card does.
    """
    names = visible(names)
    labels = {name: declared.get(name, name) for name in data_files(names) if name in declared or not declared}
    words = {name: _words_in(PurePosixPath(label)) for name, label in labels.items()}
    if set[str]().union(*words.values()).isdisjoint({"validation", "test", *NOT_FOR_TRAINING}):
        # With nothing held out, `strength_training` is a topic.
        words = {name: _plain_words(label) for name, label in labels.items()}
    if not words:
        raise UserError(f"{where} holds no {', '.join(SUFFIXES)} file.")
    for name, label in labels.items():
        words[name] |= set(re.split(r"[/.]|-\d+-of-", label.lower()))  # whole names, such as `train_sft`
    picked = _of_split(words, where, split, purpose) or list(words)
    wanted = _split_named(split or purpose or "")
    _refuse_packed(names, picked, where, wanted)
    parts = {name: (declared.get(name) or _sharded_split(name)).lower() for name in picked}
    if len(several := sorted(set(parts.values()) - {""})) < 2:
        return picked
    if exact := [name for name in picked if _split_named(parts[name]) == wanted != ""]:
        return exact
    raise UserError(f"{where} has the splits {', '.join(several)}. Set `split` to one of them.")


def _sharded_split(name: str) -> str:
    """The hub saves a split as `train_sft-00000-of-00003.parquet`. In a split's folder, such a name is a topic."""
    path = PurePosixPath(name)
    shard = SHARD.match(path.name)
    return shard[1] if shard and _words_in(path.parent).isdisjoint(SPELLINGS) else ""


def _refuse_packed(names: Sequence[str], picked: Sequence[str], where: str, wanted: str) -> None:
    """A split must not pass for whole while a part of it is packed."""
    unpacked = {name.partition(".")[0] for name in picked}
    packed = [n for n in names if n.lower().endswith(UNREADABLE_DATA) and n.partition(".")[0] not in unpacked]
    if wanted and (missed := [name for name in packed if wanted in _words_in(PurePosixPath(name))]):
        raise UserError(f"{where}: {missed[0]} is a part of the {wanted} split. Unpack it, save it as CSV, or move it.")
    report_unread(where, packed, "unpack such files, or save them as CSV")


def split_folder(names: Sequence[str], where: str, split: str | None, purpose: str | None) -> str:
    """The subfolder of one split, or "" for all. Its whole name must match, since `train_crossing` is a topic."""
    folders = {parent for name in names for parent in PurePosixPath(name).parents[:-1]}
    top = {folder.name: {_split_named(folder.name)} for folder in sorted(folders) if len(folder.parts) == 1}
    picked = _of_split(top, where, split, purpose)
    if len(picked) > 1:
        raise UserError(f"{where} has both {picked[0]} and {picked[1]}. Name one of them as the source.")
    deep = [folder for folder in folders if _split_named(folder.name) == "train"]
    if deep and not picked:
        raise UserError(f"{where} has a split further down, in {min(deep)}. Name that, or move the splits to the top.")
    return "".join(picked)


def _plain_words(text: str) -> set[str]:
    return set(re.split(r"[\W_]+", text.lower()))


def _words_in(path: PurePosixPath) -> set[str]:
    """Above a file that names its split, only a plain name counts, so that `training_data/test.csv` is a test file."""
    own, above = (
        _plain_words(text) | set(map(_split_named, WORD_IN_NAME.findall(text)))
        for text in (path.name, str(path.parent))
    )
    return own | (_plain_words(str(path.parent)) - NOT_FOR_TRAINING if own & SPELLINGS.keys() else above)


def _split_named(word: str) -> str:
    return SPLIT_WORDS.get(word.lower(), word.lower())


def _of_split(words: dict[str, set[str]], where: str, split: str | None, purpose: str | None) -> list[str]:
    """The names whose words hold the wanted split. None of them, if there are no splits and none is asked for."""
    known = SPELLINGS.keys() | (NOT_FOR_TRAINING if purpose == "train" else set())
    splits = sorted(known & set().union(*words.values()))
    if split is None and not splits:
        return []
    wanted = (split or purpose or (splits[0] if len(splits) == 1 else "")).lower()
    picked = [name for name in words if wanted and words[name] & {wanted, _split_named(wanted)}]
    if not splits and not picked:
        raise UserError(f"Nothing in {where} is named for the split {split!r}. Leave `split` out to take it all.")
    if not picked:
        raise UserError(f"{where} has the splits {', '.join(splits)}. Set `split` to one of them, or name a file.")
    if len(mixed := sorted(known & set().union(*map(words.__getitem__, picked)))) > 1:
        example = next(name for name in picked if words[name] & (set(mixed) - {_split_named(wanted)}))
        raise UserError(
            f"{where}: the {wanted} split would mix {' and '.join(mixed)}, as in {example}. Rename or move it."
        )
    if split is None:
        report_unread(where, [name for name in words if not words[name] & known], "named for no split")
    return picked
