"""Finds the module in a completion, among thinking blocks, prose and fences."""

import re
from dataclasses import dataclass, field

MAX_HEADERS = 32
"""Only the last headers of a completion are tried, which keeps the search linear."""

HEADER = re.compile(r"(?<!-)-{4,}+ *+MODULE\s++(\w++)", re.ASCII)
STRING = r'"(?:[^"\\\n]|\\.)*+"?'
"""One that is not closed ends with its line. Were it no match, each quote in it would start a new search."""
TOKEN = re.compile(rf"\(\*|\\\*[^\n]*+|{STRING}|={{4,}}+|```|{HEADER.pattern}", re.ASCII)
COMMENT_EDGE = re.compile(r"\(\*|\*\)")
KEYWORD = re.compile(r"CONSTANT|INVARIANT|CONSTRAINT|SPECIFICATION|INIT|NEXT|PROPERT")
CONTENT = re.compile(r"[^=]==[^=]|≜|INSTANCE|--(?:fair\s++)?algorithm")
END_OF_THINKING = re.compile(r"</(?:think|thinking|reasoning)>|<\|channel\|>final|assistantfinal", re.IGNORECASE)
IMPORT = re.compile(r"\b(?:EXTENDS|INSTANCE)\s++(\w++(?:\s*+,\s*+\w++)*+)")


@dataclass(frozen=True)
class Answer:
    root: str
    modules: dict[str, str]
    """The root module, and any others in the completion, by name."""
    after: str = field(default="", compare=False)
    """What follows the last module."""
    around: str = field(default="", compare=False)
    """The comments, then the text around the modules. A configuration may stand in either."""

    @property
    def text(self) -> str:
        return self.modules[self.root]


def extract(completion: str) -> Answer | None:
    """The last whole module that no other one imports. Drafts inside a closed thinking block are no answer."""
    text = clean(completion)
    spans = _spans(text)
    # A tag inside a module's comment or string ends no thinking.
    tags = [tag.end() for tag in END_OF_THINKING.finditer(text) if not any(a < tag.start() < b for _, a, b in spans)]
    spans = [span for span in spans if span[1] >= max(tags, default=0)]
    edges = [max(tags, default=0), *(edge for _, start, end in spans for edge in (start, end)), len(text)]
    around = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    # Prose may quote a header and a footer, with nothing to check between them.
    spans = [span for span in spans if CONTENT.search(text[span[1] : span[2]])] or spans
    if not spans:
        return None
    modules = {name: text[start:end] for name, start, end in spans}
    imported = {other for name, module in modules.items() for other in imports(module) - {name}}
    root = next((name for name, _, _ in reversed(spans) if name not in imported), spans[-1][0])
    # A backquote ends a configuration, so that none runs on into the next piece.
    pieces = [*(_comments(piece) for piece in (modules[root], *around)), *map(without_comments, around)]
    return Answer(root, modules, around[-1], "\n`\n".join(piece for piece in pieces if KEYWORD.search(piece)))


def whole_file(text: str) -> Answer | None:
    """A file as SANY reads it: its first module, with the file's own line numbers."""
    text = clean(text)
    header = HEADER.search(text)
    if not header:
        return None
    return Answer(header[1], {header[1]: "\n" * text.count("\n", 0, header.start()) + text[header.start() :]})


def imports(module: str) -> set[str]:
    return {name for names in IMPORT.findall(without_comments(module)) for name in re.findall(r"\w+", names)}


def needed(root: str, modules: dict[str, str]) -> dict[str, str]:
    """The root and those of the modules that it imports, directly or not."""
    found, waiting = {}, [root]
    while waiting:
        if (name := waiting.pop()) in modules and name not in found:
            found[name] = modules[name]
            waiting += sorted(imports(modules[name]))
    return found


def without_comments(text: str) -> str:
    kept, position = [], 0
    while token := TOKEN.search(text, position):
        is_comment = token[0].startswith(("(*", "\\*"))
        kept.append(text[position : token.start()] + (" " if is_comment else token[0]))
        position = _past(token)
    return "".join(kept) + text[position:]


def clean(text: str) -> str:
    """Text that can be written to a file, with one kind of line ending."""
    return text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")


def _comments(text: str) -> str:
    """Their words, with a backquote wherever something else stands between two."""
    found, position, last = [], 0, 0
    while token := TOKEN.search(text, position):
        position = _past(token)
        if token[0].startswith(("(*", "\\*")):
            words = re.sub(r"\(\*|\*\)|\\\*", " ", text[token.start() : position])
            found += ["`" if text[last : token.start()].strip() else "", words]
            last = position
    return "\n".join(found)


def _spans(text: str) -> list[tuple[str, int, int]]:
    """The name, start and end of each whole module that is not inside another."""
    spans: list[tuple[str, int, int]] = []
    for header in list(HEADER.finditer(text))[-MAX_HEADERS:]:
        if (not spans or header.start() >= spans[-1][2]) and (end := _end(text, header.end())):
            spans.append((header[1], header.start(), end))
    return spans


def _end(text: str, position: int) -> int | None:
    depth = 1
    while (token := TOKEN.search(text, position)) and token[0] != "```":
        depth += {"-": 1, "=": -1}.get(token[0][0], 0)
        position = _past(token)
        if depth == 0:
            return position
    return None


def _past(token: re.Match[str]) -> int:
    """Where the text goes on after a token, or after the nested comment that it opens."""
    if token[0] != "(*":
        return token.end()
    depth = 1
    for edge in COMMENT_EDGE.finditer(token.string, token.end()):
        depth += 1 if edge[0] == "(*" else -1
        if depth == 0:
            return edge.end()
    return len(token.string)
