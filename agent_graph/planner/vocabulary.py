"""The English that surrounds names in a goal. Nothing here belongs to any one catalog."""

from functools import lru_cache
from typing import Final

import snowballstemmer


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PRONOUNS: Final = word_set("it its this that them they those these")
PLACES: Final = word_set("in from within inside of on for off against under using")
QUESTION_WORDS: Final = word_set("what which who whom whose where when why how")
TABLE_NOUNS: Final = word_set(
    "table tables tbl dataset datasets view model topic explore seed mart snapshot export copy"
)
COLUMN_NOUNS: Final = word_set("column columns col cols field fields attribute")
ASSET_NOUNS: Final = {
    "dashboard": ("dashboard",), "report": ("dashboard", "chart"), "chart": ("chart",),
    "job": ("dataJob",), "task": ("dataJob",), "model": ("dataset", "mlModel"),
}  # fmt: skip
GRAMMAR: Final = word_set("""
    it its this that them they those these in from within inside of on for off against under using
    is are was were do does did has have can could may should would will what which who whom whose
    where when why how the a an our my your their 's 'd 'll 've i we me us you he she him her
    his there here any some all be been being am had get got gets might shall must let to into as at
    by with about and or but so then if since because whether please pls just also really still now
    too more already one well instead something neither both each whole entire same
    """)
_PARAMETERS: Final = r"(?: ?\([\w ,']*\)| ?<[\w ,:<>()]*>)?"
_TYPE_NAME: Final = (
    r"double precision|(?:character|char|bit) varying|(?:tiny|small|medium|big|byte)?int(?:eger)?"
    r"|u?int\d+|float\d*|double|real|(?:big)?(?:numeric|decimal)|number|money|long|(?:big)?serial"
    r"|n?varchar2?|n?char|character|(?:tiny|medium|long)?text|string|bool(?:ean)?|bytes|bytea"
    r"|(?:var)?binary|blob|date(?:time2?)?|time(?:stamp)?(?:_?[nl]?tz)?|interval|uuid|jsonb?"
    r"|variant|array|struct|map|geography|geometry"
)
_TYPE_SUFFIX: Final = r"(?: with(?:out)?(?: local)? time ?zone| unsigned)?(?:\[\])*"
TYPE: Final = rf"(?:{_TYPE_NAME})(?![\w.]\w|\w| of\b){_PARAMETERS}{_TYPE_SUFFIX}"
TYPES_IN_ENGLISH: Final = word_set(
    "date number time text real long double money map struct character string interval geography"
)


def singular(word: str) -> str:
    """Good enough to compare two spellings of one name, and never shown."""
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    if word.endswith(("sses", "uses", "xes", "ches", "shes")) and not word.endswith("ouses"):
        return word[:-2]
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us")) else word


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return str(snowballstemmer.EnglishStemmer().stemWord(word))
