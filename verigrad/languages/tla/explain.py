"""Cuts SANY's and TLC's output down to what a repair needs. TLC's result codes decide the outcome, not this text."""

import re

from verigrad.languages.tla.model import STANDARD_MODULES, Model

MESSAGE = re.compile(r"^@!@!@STARTMSG (\d+):(\d) @!@!@\n(.*?)\n?@!@!@ENDMSG \1 @!@!@$", re.DOTALL | re.MULTILINE)
PLACE = re.compile(r"line (\d+), col(?:umn)? \d+ to line (\d+), col(?:umn)? \d+ (?:of|in) (?:module )?(\w+)")
BOILERPLATE = re.compile(
    r"TLC threw an unexpected exception\.|This was probably caused by an error in the spec or model\."
    r"|See the User Output or TLC Console for clues to what happened\.|The exception was a \S+\s*:?"
    r"|\b(?:java|tlc2|util)\.[\w.$]+(?:Exception|Error):?|\n\tat .*"
    r"|public static tlc2\S+ tlc2\.module\.|\(tlc2\.value\S+\)|@!@!@(?:START|END)MSG [\d:]+ @!@!@"
)
ERROR, BUG, STATE = "1", "2", "4"
BEHAVIOUR_FOLLOWS, CALL_STACK, BACK_TO_STATE = {"2121", "2264"}, "2103", "2122"
AFTER_A_STEP = {"2110", "2111"}
"""An invariant was false, or could not be evaluated, in a state that is not initial."""
IN_A_PROPERTY = {"2113", "2213", "2214"}
BLAME = re.compile(r"(?:[Ii]nvariant|[Pp]roperty) (\w+) (?:is violated|failed)")
OVERFLOW = ("StackOverflowError", "stack overflow")
TOO_DEEP = (
    "A recursion overflowed TLC's stack, which holds some 10,000 calls. Make sure that it ends, or make it shallower, "
    "as by halving the problem at each call."
)
MAX_ERRORS = 3
MAX_LISTED = 6


def parse_error(output: str, model: Model) -> str:
    if untranslatable := re.search(r"Unrecoverable error:\s*(?:--)?(.*)", output, re.DOTALL):
        return _at_its_line(f"PlusCal: {untranslatable[1]}", model.root, model)
    if missing := re.search(r"Cannot find source file for module (\w+)", output):
        if model.library is None:
            return f"Unknown module {missing[1]}. Put {missing[1]}.tla beside the module, or in the task's `modules`."
        return f"Unknown module {missing[1]}. A module may extend {', '.join(STANDARD_MODULES)}."
    module = [model.root, *re.findall(r"Could not parse module (\w+)", output)][-1]
    if syntax := re.search(r"\*\*\*Parse Error\*\*\*(.*?)(?:Residual stack trace|Fatal errors|\Z)", output, re.DOTALL):
        return _at_its_line(syntax[1].replace("==== or more Module body", "a definition or ===="), module, model)
    if lexical := re.search(r"Lexical error.*", output):
        hint = " Names and strings must be ASCII." if re.search(r'Encountered: "\\u', lexical[0]) else ""
        return _at_its_line(lexical[0], module, model) + hint
    errors = output.rpartition("*** Errors:")[2].partition("*** Warnings")[0]
    located = re.findall(rf"^{PLACE.pattern}\n\n(.+?)(?:\n\n\n|\Z)", errors, re.DOTALL | re.MULTILINE)
    firsts: dict[str, str] = {}
    for line, _, name, reason in located:
        firsts.setdefault(reason.strip(), f"{_quote(model, name, int(line))}\n{_sentence(reason, model)}")
    rest = re.sub(
        r"(?m)^(Parsing file|Semantic processing|Fatal errors|In module|\*\*\*).*", "", MESSAGE.sub("", output)
    )
    return "Parse error. " + ("\n".join(list(firsts.values())[:MAX_ERRORS]) or _sentence(rest, model))


def failure(output: str, model: Model) -> str:
    """The first error, where it happened, and the two ends of the behaviour that led to it."""
    messages = MESSAGE.findall(output)
    errors = [text for code, level, text in messages if level in (ERROR, BUG) and code not in BEHAVIOUR_FOLLOWS]
    lines = [_sentence(errors[0], model) if errors else "TLC stopped before it had explored every state."]
    if errors and any(sign in errors[0] for sign in OVERFLOW):
        lines = [TOO_DEEP]
    stack = [text for code, _, text in messages if code == CALL_STACK]
    places = PLACE.findall(stack[0].replace("Line", "line"))[::-1] if stack else []
    own = [place for place in PLACE.findall("".join(errors[:1])) + places if place[2] in model.modules]
    if own:
        lines.append(_quote(model, own[0][2], int(own[0][0])))
    trace = [_step(text) for code, level, text in messages if level == STATE or code == BACK_TO_STATE]
    if len(trace) > 4:
        trace[1:-3] = ["..."]
    return "\n".join(lines + trace)


def first_error(output: str) -> tuple[str, str]:
    """Its code and its text."""
    errors = ((code, text) for code, level, text in MESSAGE.findall(output) if level in (ERROR, BUG))
    return next(errors, ("", ""))


def unchecked(claims: dict[str, str]) -> str:
    listed = [f"{name[:80]} ({reason})" for name, reason in list(claims.items())[:MAX_LISTED]]
    more = f", and {len(claims) - MAX_LISTED} more" if len(claims) > MAX_LISTED else ""
    return f"Not checked: {', '.join(listed)}{more}." if claims else ""


def violated(claim: str, evidence: str) -> str:
    return f"{re.sub('^the ', 'The ', claim)} is violated.\n{evidence}".strip()


def shorten(text: str, limit: int = 200) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _at_its_line(reason: str, module: str, model: Model) -> str:
    line = re.search(r"line (\d+)", reason)
    quote = f"{_quote(model, module, int(line[1]))}\n" if line else ""
    return f"Parse error. {quote}{_sentence(reason, model)}"


def _quote(model: Model, module: str, number: int) -> str:
    lines = model.modules.get(module, "").split("\n")
    where = "" if module == model.root else f" of {module}"
    return f"Line {number}{where}: {shorten(lines[number - 1], 120) if 0 < number <= len(lines) else ''}"


def _sentence(text: str, model: Model) -> str:
    text = PLACE.sub(lambda place: f"line {place[1]}" + ("" if place[3] == model.root else f" of {place[3]}"), text)
    return shorten(BOILERPLATE.sub("", text[:5000]), 300)


def _step(message: str) -> str:
    """From `2: <Name line 5, col 9 ...>` and the state under it."""
    head, _, state = message.partition("\n")
    head = re.sub(r"<(?:Initial predicate|(\w+))[^>]*>", lambda found: found[1] or "Init", head)
    state = shorten(state).removeprefix("/\\ ")
    return f"{head.replace(':', '.', 1)}: {state}" if state else head.replace(":", ".", 1)
