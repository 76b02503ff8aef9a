"""Words that ask for the same thing. An example with one of a line's words stands for them all."""

from functools import cache, lru_cache
from typing import Final

import snowballstemmer

_SYNONYMS: Final = """
    drop remove removal delete deletion kill nuke axe ditch retire sunset decommission scrap
        eliminate purge prune toss trash yank chop discard rm del zap decom erase scrub bin
        droppable removable
    rename relabel retitle rebrand mv
    required mandatory compulsory non-null
    forbid disallow ban
    add append introduce tack stick slap
    widen narrow shrink enlarge lengthen shorten
    convert migrate switch turn alter modify bump increase extend
    table dataset tbl asset
    column col field attribute
    row record
    dashboard report chart viz visualization bi
    show list display give gimme print
    use read consume reference depend rely hit pull select
    consumer reader dependent user subscriber
    feed populate power supply
    calculate compute calculation calc
    formula logic math expression derivation
    affect impact
    notify inform tell loop
    warn alert
    ask ping slack contact bug talk speak bother
    responsible accountable dri poc maintainer steward
    message note announcement notice heads-up comms blurb
    draft write compose prepare
    summary overview info details rundown lowdown
    sensitive pii phi confidential private
    join link combine connect stitch hook
    path route chain hop
    unused dead unreferenced unread cruft
    unowned ownerless orphaned orphan
    healthy reliable trustworthy accurate solid legit usable
    fresh current up-to-date
    update refresh
    test check assertion
    wrong weird strange odd funky incorrect broken suspicious fishy inaccurate wonky busted messed
        nonsense
    look seem appear
    late stale delayed outdated stuck
    fail crash failure errored
    empty blank
    bad invalid corrupt garbage junk impossible bogus
    duplicate dupe dup
    quarantine freeze isolate
    pause halt suspend
    fix repair backfill correct resolve patch
    lift release unhold unquarantine unblock unfreeze
    fake sample synthetic mock dummy demo made-up realistic pretend stub placeholder
    runbook playbook procedure sop
    document doc documentation
    tag label flag mark classify
    suggest recommend advise
    edit touch tamper
    incident outage
    schema layout structure
    key fk
    become became
    people folks ppl
    safe safely safest safer
"""


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return str(_stemmer().stemWord(word))


def sense(word: str) -> str:
    return _senses().get(stem(word), stem(word))


def synonyms_of(word: str) -> list[str]:
    return next((line for line in _lines() if sense(word) == stem(line[0])), [word])


@cache
def _lines() -> list[list[str]]:
    return [line.split() for line in _SYNONYMS.replace("\n        ", " ").strip().splitlines()]


@cache
def _senses() -> dict[str, str]:
    return {stem(word): stem(line[0]) for line in _lines() for word in line}


@cache
def _stemmer() -> snowballstemmer.EnglishStemmer:
    return snowballstemmer.EnglishStemmer()
