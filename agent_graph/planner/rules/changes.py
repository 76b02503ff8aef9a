"""How people ask to rename, drop or retype a column."""

import re
from dataclasses import dataclass, replace
from typing import Final

from agent_graph.planner.rules.sentence import Sentence
from agent_graph.planner.vocabulary import FILLERS, NAME_LIKE
from guards.core.plan import Operation

_PARAMETERS: Final = r"(?: ?\([\w ,']*\)| ?<[\w ,:<>()]*>)?"
_TYPE_NAME: Final = (
    r"double precision|(?:character|char|bit) varying|(?:tiny|small|medium|big|byte)?int(?:eger)?"
    r"|u?int\d+|float\d*|double|real|(?:big)?(?:numeric|decimal)|number|money|long|(?:big)?serial"
    r"|n?varchar2?|n?char|character|(?:tiny|medium|long)?text|string|bool(?:ean)?|bytes|bytea"
    r"|(?:var)?binary|blob|date(?:time2?)?|time(?:stamp)?(?:_?[nl]?tz)?|interval|uuid|jsonb?"
    r"|variant|array|struct|map|geography|geometry"
)
_TYPE_SUFFIX: Final = r"(?: with(?:out)?(?: local)? time ?zone| unsigned)?(?:\[\])*"
TYPE: Final = rf"(?:{_TYPE_NAME})(?!\w){_PARAMETERS}{_TYPE_SUFFIX}"

_RENAME: Final = (
    r"renam(?:e|es|ed|ing)|relabel\w*|(?:be|is|were|was|gets?) (?:called|named)(?= \S+(?: instead"
    r"| from now on|[?.!,]|$))|chang(?:e|ed|ing) (?:the )?(?:column |field )?name(?= of| from)"
    r"|(?<!the )(?<!a )(?<!on )call(?:ing|ed)?(?= (?:it|that|this) \S| [^;?!]*(?:instead|_))"
    r"|name (?:it|that)(?= \S)|new name for"
)
_DROP: Final = (
    r"drop(?:s|ped|ping)?(?! (?:to|by|below)\b)|remov(?:e|es|ed|ing|al)|delet(?:e|es|ed|ing|ion)"
    r"|g[eo]t(?:ting)? rid|(?:kill|ditch|ax|sunset|decommission)(?:e|ed|ing)?(?: off)?"
    r"|(?:nuk|retir|eliminat|purg)(?:e|ed|ing)|scrap(?:ped|ping)?|do(?:ing)? away with"
    r"|(?:we|i|to) (?:los[et]|toss|trash|yank|prune|chop|bin|wipe)|losing"
    r"|(?:do|live) without|(?:tak(?:e|ing)|took|rip|strip|cut|pull)(?= (?:\S+ ){0,4}(?:out|off)\b)"
)
_GONE: Final = (
    r"(?:go|goes|going|went) away|disappears?|(?:is|was|were) gone|(?<=it )gone|(?<=_ )go(?=\?|$)"
)
_RETYPE: Final = (
    r"retyp(?:e|ed|ing)|(?:re)?cast(?:ing)?|convert(?:ed|ing)?|(?:widen|narrow)(?:ed|ing)?"
    r"|shrink(?:ing)?|(?:chang(?:e|ed|ing)|alter|switch|set) (?:the )?(?:column |data ?)?type"
    r"(?= of| for| on)"
)
# These say only that something changes: what it changes to tells a retype from a rename.
_ALTER: Final = (
    r"chang(?:e|es|ed|ing)|alter(?:ed|ing)?|modify(?:ing)?|switch(?:ed|ing)?|turn(?:ed|ing)?"
    r"|mak(?:e|ing)|made|migrat(?:e|ing)|mov(?:e|ing)|bump(?:ing)?|increase|extend|stor(?:e|ing)"
    r"|becom(?:e|es|ing)|became|(?:to|should|could|can|must) be|were|swap"
)
_LINK: Final = r"(?:(?<= )(?:to be|to|into|as) |(?:->|=>|\u2192) ?)"
_NEGATION: Final = re.compile(
    r"(?:n't|\b(?:not|never|cannot|no need|no plans?|avoid|stop|cancel|undo|revert|without"
    r"|instead of|rather than|against))(?: (?!(?:but|so|if|whether|can|could|let's)\b)[\w']+)* $"
)
_DOUBT: Final = r"\bwhy (?:can't|cannot|not|shouldn't)|\b(?:can't|couldn't|shouldn't) (?:i|we)\b"
_NOT_A_COLUMN: Final = (
    r" (?:all |the |any |these |those |old |bad |duplicate |null )*(?:rows?|records?|duplicates"
    r"|nulls|data|values|contents|index|constraint|partitions?)(?= (?:from|in|of|on|wh))| them"
)
_ASKED_FOR: Final = r"\b(?:if|once|after|be|is|are|gets?|want|needs?|like|i|we|i've|we've)\b"
_MAX_PARTS: Final = 20
EXCEPTING: Final = r"except|excluding|apart from|other than|besides|(?:all|every\w*) (?:\w+ )?but"


@dataclass(frozen=True, slots=True)
class StatedChange:
    operation: Operation
    to: str | None = None
    objection: str | None = None
    doubtful: bool = False


def read_change(sentence: Sentence) -> StatedChange | None:
    """Return the change that the goal asks for, and use up its wording."""
    patterns: dict[Operation, str] = {
        "rename": _RENAME,
        "drop": f"{_DROP}|{_GONE}",
        "retype": _RETYPE,
    }
    cues = [(name, cue) for name, text in patterns.items() for cue in sentence.find_all(text)]
    if not cues:
        return _read_alteration(sentence)
    operation, cue = cues[0]
    if objection := _objection(sentence, [match for _, match in cues]):
        return StatedChange(operation, objection=objection)
    _use_verb(sentence, cue)
    if operation == "drop":
        return StatedChange("drop")
    if operation == "retype":
        # "cast to mood" names a type of the user's own; "convert to cents" does not.
        says_type = bool(re.search("typ|cast", cue[0]))
        return StatedChange("retype", _new_type(sentence, cue.end(), any_word=says_type))
    return StatedChange("rename", _new_name(sentence, cue))


def _read_alteration(sentence: Sentence) -> StatedChange | None:
    cues = sentence.find_all(_ALTER)
    if used := sentence.find_text(rf"use (?:an? )?(?P<type>{TYPE}) for"):
        return _altered(sentence, used, StatedChange("retype", used["type"]))
    for cue in cues:
        if to := _new_type(sentence, cue.end(), any_word=False):
            return _altered(sentence, cue, StatedChange("retype", to))
    for cue in cues:
        renames = cue[0].startswith(("chang", "switch", "turn", "swap", "bec"))
        link = _LINK if not cue[0].startswith("bec") else r"(?<=[esg] )"
        if renames and re.search(rf"name {_LINK}|{link}_", sentence.wording[cue.start() :]):
            sentence.use_all(r"name(?= (?:to|from) )")
            return _altered(sentence, cue, StatedChange("rename", _new_name(sentence, cue)))
    for cue in cues:
        # "change status to shipped" may be about a name or about a value.
        if cue[0] == "change" and (to := _new_name(sentence, cue)):
            return _altered(sentence, cue, StatedChange("rename", to, doubtful=True))
    if arrow := re.search("->|=>|\u2192", sentence.wording):
        if to := _new_type(sentence, arrow.start(), any_word=False):
            return StatedChange("retype", to)
        return StatedChange("rename", _new_name(sentence, arrow))
    return None


def _altered(sentence: Sentence, cue: re.Match[str], change: StatedChange) -> StatedChange:
    _use_verb(sentence, cue)
    sentence.use_all(r"alter(?= column| table)|modify")
    return replace(change, objection=_objection(sentence, [cue]))


def _objection(sentence: Sentence, cues: list[re.Match[str]]) -> str | None:
    cue, wording = cues[0], sentence.wording
    leads = [re.sub(_DOUBT, "", wording[: each.start()]) for each in cues]
    if any(map(_NEGATION.search, leads)):
        return "That says what not to do. Which change should I judge?"
    if len(cues) > 1 or _changes_in_parts(sentence) > 1 or sentence.find(EXCEPTING, cue.end()):
        return "That is more than one change, and I judge one at a time. Which comes first?"
    if re.match(_NOT_A_COLUMN, wording[cue.end() :]):
        return "I judge changes to one column, not to rows or indexes. What should I do instead?"
    history = re.match(r"why|when|who (?!would|will|is|gets)", wording)
    if cue[0].endswith("ed") and (history or not re.search(_ASKED_FOR, wording[: cue.end()])):
        return "That sounds like something that has happened. What should I judge or find out?"
    return None


def _changes_in_parts(sentence: Sentence) -> int:
    parts = re.split(r" and | then |; ", sentence.text, flags=re.IGNORECASE)[:_MAX_PARTS]
    return sum(read_change(Sentence(part)) is not None for part in parts) if len(parts) > 1 else 1


def _use_verb(sentence: Sentence, cue: re.Match[str]) -> None:
    sentence.use(*cue.span())
    sentence.use_all(r"alter(?= table)")
    before = sentence.wording[: cue.start()]
    subject_first = (
        re.search(r"\b(?:be|is|are|was|were|gets?|got) $", before)
        or re.fullmatch(rf"{_GONE}|bec\w+|were|.*\bbe\b.*|.* (?:called|named)", cue[0])
        or before.startswith("alter table")
    )
    sentence.focus_on(sentence.clause_start(cue.start()) if subject_first else cue.start())


def _new_type(sentence: Sentence, start: int, *, any_word: bool) -> str | None:
    # Matched on the text itself: a type such as `timestamp_ntz` is blanked in the wording.
    lead = rf"(?:{_LINK}|(?<= )(?:set data type|type|an?) )(?:an? |type )?"
    end = r"(?= instead| in | on | column| field|[?.!,;]|$)"
    known = rf"[`\"']?(?P<type>{TYPE})[`\"']?"
    patterns = [rf"{lead}{known}(?!\.\w)"]
    if _takes_bare_type(sentence):
        patterns.append(rf"(?<= ){known}(?= instead|[?.!,;]|$)")
    if any_word:
        patterns.append(rf"{_LINK}(?:an? )?[`\"']?(?P<type>\w+{_PARAMETERS})[`\"']?{end}")
    for pattern in patterns:
        if found := re.compile(pattern, re.IGNORECASE).search(sentence.text, start):
            sentence.use(*found.span())
            if old := re.search(rf"\bfrom (?:an? )?{TYPE} $", sentence.text[: found.start()], re.I):
                sentence.use(*old.span())
            sentence.use_all(r"(?<='s )(?:data ?)?type|data ?type|(?<=column )type")
            sentence.use_all(r"(?:length|size|precision)(?= of)")
            return found["type"]
    return None


def _takes_bare_type(sentence: Sentence) -> bool:
    """In "make id bigint" the last word is a type, and in "widen the order date" it is not."""
    return sentence.find(r"mak(?:e|ing)|made|modify|bec[oa]m\w+|be|were") is not None


def _new_name(sentence: Sentence, cue: re.Match[str]) -> str | None:
    links = list(re.compile(_LINK).finditer(sentence.wording, cue.start()))
    links = [link for link in links if _could_be_name(sentence, link.end())]
    # "rename ship to address to ship_to" has two links, and the name is spelt like one.
    links.sort(key=lambda link: not sentence.word_at(link.end())[0].literal)
    if links:
        start, position = links[0].span()
        # With the table placed already, "from email to mail" holds the old name and no table.
        if old := re.search(r"\b(?:in|on|of) .* (from) \S+ $", sentence.wording[:start]):
            sentence.use(*old.span(1))
    elif (found := _unlinked_name(sentence, cue)) is not None:
        start = position = found
    else:
        return None
    word, end = sentence.word_at(position)
    following, after = sentence.word_at(end)
    # "to contact email" does not say how the name is spelt, so it is asked for.
    unspelt = not word.literal and following.text and following.text.lower() not in FILLERS
    sentence.use(start, after if unspelt else end)
    return None if unspelt else word.text


def _unlinked_name(sentence: Sentence, cue: re.Match[str]) -> int | None:
    """In "call it X" and "should be called X", nothing introduces the name."""
    passive = cue[0] == "renamed" and re.search(r"\bbe $", sentence.wording[: cue.start()])
    if cue[0].startswith(("renam", "relabel", "chang", "new")) and not passive:
        return None
    last = r"(?<= )[\w-]+(?= instead| from now on| going forward|[?.!,;]|$)"
    pattern = rf"(?<=\bit )[\w-]+|(?<=called )[\w-]+|(?<=named )[\w-]+|{last}"
    for found in re.compile(pattern).finditer(sentence.wording, cue.end()):
        placed = re.search(r"\b(?:in|on|of|from|the) $", sentence.wording[: found.start()])
        if not placed and _could_be_name(sentence, found.start()):
            return found.start()
    return None


def _could_be_name(sentence: Sentence, position: int) -> bool:
    word, _ = sentence.word_at(position)
    return word.literal or bool(word.text and word.text.lower() not in FILLERS - NAME_LIKE)
