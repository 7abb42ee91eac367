"""Strips what a chat model puts around a step: markup, a preamble, titles and a sign-off.

Each function takes linear time.
"""

import re

from runband.answers.markup import strip_thinking
from runband.strategies.markdown import Line, read_lines

_TOPIC = (
    r"(?:options?|steps?|ways?|moves?|ideas?|approach(?:es)?|possibilities|proposals?|candidates?"
    r"|alternatives?|suggestions?|solutions?|reasoning|sentences?|response|reply|analysis|thoughts?"
    r"|evaluation|assessment|explanation|breakdown|working|plan|conclusion|summary|answer|result"
    r"|continuation|code|program|passages)"
)
_PREAMBLE = re.compile(
    r"(?:(?:sure(?: thing)?|certainly|of course|ok(?:ay)?|al(?:l )?right|absolutely|got it"
    r"|understood|no problem|(?:great|good) question|great|here (?:you go|we go|it is)"
    r"|¡?claro|bien sûr|natürlich|конечно|好的|当然)(?:[!,.]++(?!\S)|[！，。]|:$| [!—–-] ?)"
    r"|(?:i['’]d be |i['’]m |i am )?(?:happy|glad) to help[^.!:=\d]{0,60}+[.!:]"
    rf"|(?:here(?: is| are|['’]s)|below (?:is|are))\b(?=[^.!:=]{{0,80}}?\b{_TOPIC}\b)"
    r"[^.!:=]{0,160}+[.!:](?!\S)"
    r"|here(?: is| are|['’]s)\b[^.!:=\d]{0,80}+:$"
    r"|(?:to (?:answer|solve) (?:this|that|the)(?: question| problem)?, )?(?:first, )?"
    r"(?:let['’]s|let (?:me|us)|i['’]ll|i will|(?:i|we) need to) (?:(?:think|solve|work|break|go"
    r"|reason|tackle|approach|continue|figure|help|walk|take|analy[sz]e|look|read|review|examine"
    r"|find|answer|use|see)(?: (?:about|through|on|out|down|it|this|that|you|with|the|problem"
    r"|question|reasoning|carefully|together|a look|at|using|passages|information|provided|given)"
    r"\b)*+"
    r"(?:,? (?:step[ -]by[ -]step|one step at a time))?)[.!:]++(?!\S))[^\w\[({$\\<\"'“‘«+~#.-]*+",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?:please |just )?let me know|(?:i )?hope (?:this|that|it) helps?"
    r"|(?:please )?feel free to|(?:would|do) you (?:like|want|need) (?:me|more|any|to see|an?)\b"
    r"|want me to|shall i\b|is there anything else|anything else\?|(?:happy|glad) to help"
    r"|good luck|does (?:this|that) (?:help|make sense)|which (?:one|option) (?:would|do) you"
    r"|if you(?: need| have| want| would|['’]d)[^.!?]{0,80}(?:let me know|ask|feel free|i can))"
    r"(?!.*answer is)[^=]*+$",
    re.IGNORECASE,
)
_MAX_SIGN_OFF_LENGTH = 300
_NUMBERED = re.compile(
    r"(?:step|option|way|approach|proposal|alternative|candidate) #?\d{1,3}+"
    r"(?:[:.)](?: ++|$)| [—–] | - (?=\D)|$)",
    re.IGNORECASE,
)
_TITLE = re.compile(
    r"(?:(?:the|my|some|a few|\d|two|three|four|five|possible|proposed|different|next|first|final"
    rf"|step-by-step|valid|candidate|based on|from|according to|given) ){{0,4}}{_TOPIC}"
    r"(?: (?:so far|(?:for|to|from|are)\b[^.=]{0,80}?))?:?",
    re.IGNORECASE,
)
_STATEMENT = re.compile(r"=|[.!。]$|answer(?: is|:) ?\S", re.IGNORECASE)


def plain_text(text: str) -> str:
    """The reply without its thinking, markup, preamble and sign-off. Titles stay, as labels."""
    return "\n".join(line.text for line in said_lines(text))


def without_boilerplate(text: str) -> str:
    """The text without the lines of its preamble and sign-off, and otherwise as it was written."""
    if not (lines := said_lines(text)):
        return text
    start, end = text.find(lines[0].raw), text.rfind(lines[-1].raw) + len(lines[-1].raw)
    return text[start:end] if 0 <= start < end else text


def said_lines(text: str) -> list[Line]:
    """The lines of `plain_text`. A reply that is nothing but "Sure!" keeps it."""
    lines = list(read_lines(strip_thinking(text)))
    return _without_sign_off(_without_preamble(lines)) or lines[-1:]


def content_lines(text: str) -> list[Line]:
    """The lines that are steps of the work: as `said_lines`, without titles or "Step 1:"."""
    lines = _without_sign_off(_without_preamble(list(read_lines(strip_thinking(text)))))
    kept: list[Line] = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        label = None if line.code else _NUMBERED.match(line.text)
        if _is_title(line, following, numbered=bool(label)):
            continue
        if content := line.text[label.end() if label else 0 :]:
            kept.append(line._replace(text=content, listed=line.listed or bool(label)))
    return _without_preamble(kept)


def _is_title(line: Line, following: Line | None, *, numbered: bool) -> bool:
    bold = line.raw.lstrip().startswith("**") and line.raw.endswith("**")
    if line.code or not (line.heading or bold or line.text.endswith(":")):
        return False
    if _TITLE.fullmatch(line.text):
        return True
    if following is None or _STATEMENT.search(line.text):
        return False
    if line.heading:  # Headings of one level with nothing under them are a list.
        return following.heading != line.heading
    return bold and numbered and not _NUMBERED.match(following.text)


def _without_preamble(lines: list[Line]) -> list[Line]:
    for index, line in enumerate(lines):
        start = 0
        while not line.code and (found := _PREAMBLE.match(line.text, start)):
            start = found.end()
        if rest := line.text[start:]:
            return [line._replace(text=rest), *lines[index + 1 :]]
    return []


def _without_sign_off(lines: list[Line]) -> list[Line]:
    for index in reversed(range(len(lines))):
        text = lines[index].text
        found = _SIGN_OFF.search(text, max(len(text) - _MAX_SIGN_OFF_LENGTH, 0))
        if lines[index].code or not found:
            return lines[: index + 1]
        if found.start():
            return [*lines[:index], lines[index]._replace(text=text[: found.start()].rstrip())]
    return []
