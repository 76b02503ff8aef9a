"""Which job a goal asks for. What its wording does not use up is left for grounding."""

import re
from typing import Any, Final

from agent_graph.planner.draft import OPERATIONS, TOPICS, Intent, PlanDraft, intent_of, options_of
from agent_graph.planner.rules.changes import EXCEPTING, read_change
from agent_graph.planner.rules.fixtures import FIXTURES, read_fixture_options
from agent_graph.planner.rules.incidents import INCIDENT, read_incident_options
from agent_graph.planner.rules.sentence import Sentence
from guards.core.plan import Plan

_ANY: Final = r"(?P<keep>(?: [^\s?;]+){1,7}?)"
_REPAIR: Final = r"(?:repair|fix|backfill|patch|correction)"
_SERVICE: Final = r"(?:api|service|endpoint|workflow|deploy|release|build)"

# In order of precedence: a repair mentions the incident, and a model may mention anything.
_JOBS: Final[dict[Intent, str]] = {
    "model": (
        r"(?:write|draft|build|create|generate|make|need|want|give|scaffold)(?: me| us)? (?:an?"
        r"|some|the)(?: new)?(?: (?:dbt|sql|staging|incremental|mart))* (?:model|sql)"
        r"|(?:new|^an?|^) ?dbt model(?= (?:for|that|of|to|with|which))|write sql|model that"
    ),
    "recovery": (
        rf"(?:is|was|did|does|verify|check|validate|certify|prove|confirm|judge)(?: that| if)?"
        rf" (?:this|the|my|our|that){_ANY}?? {_REPAIR}|{_REPAIR} (?:is |was )?(?:real|work(?:ed)?)"
        r"|recover(?:y|ed)?|(?:release|lift) the (?:quarantine|hold)|(?:really|actually) fixed"
        r"|(?:i|we)(?:'ve| have)? (?:fixed|repaired|backfilled)"
    ),
    "lease": (
        r"leases?|(?:metadata|assumptions?|context)(?=[^?;]* (?:still|changed|moved|stale))"
        r"|(?:still|changed)(?=[^?;]* metadata)|stale metadata|relie[ds] on still"
    ),
    "drift": (
        r"drift(?:ed|ing|s)?|(?:same|different) (?:business )?(?:path|route)|behaves? (?:the same"
        rf"|differently)|(?:against|with|to) (?:the )?baseline|{_SERVICE} regress\w+"
    ),
    "fixtures": FIXTURES,
}
_CONSUMERS: Final = r"(?:dashboards|charts|reports|models|jobs|assets|views|pipelines|things|teams)"
_TOPICS: Final[dict[Intent, str]] = {
    "incidents": (
        r"(?:open|active|ongoing|unresolved|current|any|known|outstanding) (?:incidents?|issues)"
        r"|incidents|(?<=there an )incident|(?<=have an )incident|healthy|on fire"
    ),
    "owner": (
        r"owns?|owned|(?<!_ )owners?|ownership|responsible|in charge|maintains?|maintainers?"
        r"|stewards?|looks after|^whose|(?<=i )(?:ask|contact|talk|ping|speak)|belongs?"
        r"|point of contact"
    ),
    "pii": (
        r"pii|phi|gdpr|sensitive|confidential|personal(?:ly identifiable)? (?:data|info\w*|details)"
    ),
    "upstream": (
        rf"(?:does|do|is){_ANY} (?:depends? on|rel(?:y|ies) on|reads?(?: from)?|uses?|built on)"
        r"|upstreams?|(?:comes?|coming|came) from|(?:built|derived|sourced|made|computed) from"
        r"|calculated from"
        r"|(?<=what )(?:tables |jobs? )?(?:feeds?|populates?|produces?|writes?|builds?|loads?)"
        r"|(?<=which )\w+ (?:feeds?|populates?|produces?|writes?|builds?|loads?)|fed by"
        r"|sources? (?:of|for)|inputs? (?:of|to|for)|origin of|originates?|provenance"
        r"|gets? its data"
    ),
    "downstream": (
        r"downstreams?|consumers?|consum(?:es?|ed|ing)|dependents|depend(?:s|ing)? on|readers"
        r"|rel(?:y|ies|ying) on|reads?|reading|uses?|used|using|usage|feeds?(?: into)?|queries"
        r"|querying|flows?(?: to| into)?|ends? up|built on(?: top of)?|references|looks? at"
        r"|(?<=still )need(?:ed)?|(?:affected|impacted) by"
    ),
    "meaning": (
        r"means?|meaning|describe|explain|defin(?:e|ed|ition)|stands? for|represents?"
        r"|description of|documentation|tell me about|^what(?:'s|s| is| are)"
        r"|stored in|purpose"
    ),
}
# "is anyone using X" asks what reads X; "does X use" asks what X reads.
_SOMEONE_READS: Final = r"(?:does|do|is) (?:any|some)(?:one|body|thing)|(?:do|does) (?:we|people)"
_TOPIC_WORDING: Final = (
    rf"(?:\w+ )?{_CONSUMERS}(?= (?:that |are |is |would be )?"
    r"(?:use|read|depend|rel|feed|consum|built|down|affect|impact))"
    r"|team|person|people|contains?|holds?|stored?|lives?|keep|tagged|marked|anywhere|across"
    r"|lineage|the warehouse|at the moment|open|(?:data ?)?type(?= of)|its data|ultimately"
    r"|dependencies|affecting|involving|sources"
)
_OTHER_CHANGES: Final = (
    r"(?:add|truncate|update|insert|merge|split|move|alter|modify|change|replace|mask|hash|encrypt"
    r"|wipe|erase|destroy|overwrite|deprecate|tag|untag|assign|set|make|mark|swap|transfer|resolve"
    r"|close|fix|clear|scrub|redact|anonymi[sz]e|hide|strip|cut|lose|toss|trash|yank|prune)"
)
_ORDERED: Final = (
    r"(?:^|(?<=\bi )|(?<=\bwe )|(?<=you )|(?<=to )|(?<=and )"
    r"|(?<=then )|(?<=[,;?.] )|(?<=please ))"
)
_FOLLOW_UP: Final = (
    r"^(?:(?:ok|okay|and|now|so|no|actually|sorry),? )*(?:(?:what|how) about|and|now|same"
    r"|(?:do|try)(?: the same)?|i meant?)|^(?:no, )?(?:the|in|on) (?:\S+ ){1,2}one|^(?:in|on) \S+$"
    r"|^\S+ (?:instead|too)|^(?:to|as) \S+"
)
_NEGATED: Final = r"^(?:please |i |we )?(?:don't|do not|never|no need)(?! know| understand)"
_TWO_GOALS: Final = "That asks for more than one thing, and I do one at a time. Which comes first?"


def read_goal(goal: str, previous: Plan | None = None) -> PlanDraft:
    sentence = Sentence(goal)
    draft = _read(sentence)
    if not (draft.intent or draft.objection) and previous and sentence.find(_FOLLOW_UP):
        intent, options = _follow_up(sentence, previous)
        draft = PlanDraft(intent=intent, options=options, follows=True)
    # A change has its own test, which lets "we don't need it, drop it" through.
    if not draft.objection and draft.intent not in OPERATIONS and sentence.find(_NEGATED):
        draft = draft.but(objection="That says what not to do. What should I do?")
    return draft.but(goal=goal, previous=previous, words=sentence.words())


def _read(sentence: Sentence) -> PlanDraft:
    jobs = [job for job, pattern in _JOBS.items() if sentence.find(pattern)]
    # What a model should do, or what a repair did, is told in the same words as a change.
    describes = jobs[:1] in (["model"], ["recovery"]) and _comes_first(sentence, _JOBS[jobs[0]])
    describes = describes and not sentence.find(
        r"then|also|(?:can|may) (?:i|we) (?!lift|release)\w+"
    )
    if not describes and (change := read_change(sentence)):
        sentence.use_all(r"(?:in|on) \w+(?= if )|downstream|\w+ (?:dashboards|reports|models)")
        second = jobs or sentence.find(r"who owns|what feeds")
        return PlanDraft(
            intent=change.operation,
            options={"to": change.to} if change.to else {},
            objection=change.objection or (_TWO_GOALS if second else None),
            doubtful=change.doubtful,
        )
    if jobs:
        two = (len(jobs) > 1 or sentence.find("who owns")) and not describes
        return _read_job(sentence, jobs[0]).but(**({"objection": _TWO_GOALS} if two else {}))
    if sentence.find(INCIDENT) and not _asks_about_nulls(sentence):
        options = read_incident_options(sentence)
        sentence.use_all(INCIDENT)
        return PlanDraft(intent="incident", options=options)
    return _read_question(sentence)


def _comes_first(sentence: Sentence, pattern: str) -> bool:
    """Whether no change is asked for before this wording."""
    cue = sentence.find(pattern)
    return cue is not None and read_change(Sentence(sentence.text[: cue.start()])) is None


def _asks_about_nulls(sentence: Sentence) -> bool:
    return sentence.find(r"mean|(?:make|set) [^?;]* null|^(?:can|may) [^?;]* be null") is not None


def _read_job(sentence: Sentence, job: Intent) -> PlanDraft:
    draft = PlanDraft(intent=job)
    if job == "fixtures":
        draft = draft.but(options=read_fixture_options(sentence))
        if sentence.find(rf"{EXCEPTING}|but not|, not|skip"):
            draft = draft.but(objection="I cannot leave tables out. Which ones do you want?")
    elif job == "model":
        draft = draft.but(options={"description": sentence.text})
    sentence.use_all(_JOBS[job])
    return draft


def _read_question(sentence: Sentence) -> PlanDraft:
    if sentence.find(rf"{_ORDERED}{_OTHER_CHANGES}(?= )"):
        return PlanDraft()
    topics = [
        [topic for topic in _TOPICS if _asks(sentence, topic, start, end)][:1]
        for start, end in _clauses(sentence)
    ]
    asked = list(dict.fromkeys(topic for found in topics for topic in found))
    if asked in ([], ["meaning"]) and sentence.find("lineage"):
        return PlanDraft(objection="Which way: what feeds it, or what reads it?")
    if not asked:
        return PlanDraft()
    two = len(asked) > 1 or sentence.find(r"upstream (?:and|or) downstream")
    sentence.use_all(_TOPIC_WORDING)
    sentence.use_all(_TOPICS[asked[0]])
    return PlanDraft(intent=asked[0], objection=_TWO_GOALS if two else None)


def _clauses(sentence: Sentence) -> list[tuple[int, int]]:
    joins = sentence.find_all(
        r"(?:and|also|(?<=[?,;] ))\s?(?=(?:who|what|where|which|is|are)\b)\w+"
    )
    starts = [0, *(join.start() for join in joins if join.start())]
    return list(zip(starts, [*starts[1:], len(sentence.wording)], strict=True))


def _asks(sentence: Sentence, topic: Intent, start: int, end: int) -> bool:
    cue = sentence.find(_TOPICS[topic], start)
    if cue is None or cue.start() >= end:
        return False
    return not (topic == "upstream" and re.match(_SOMEONE_READS, cue[0]))


def _follow_up(sentence: Sentence, previous: Plan) -> tuple[Intent | None, dict[str, Any]]:
    """The same request about something else, or about the same thing with another option."""
    intent, options = intent_of(previous), options_of(previous)
    sentence.use_all(r"meant?|sorry")
    if intent == "fixtures":
        return intent, options | read_fixture_options(sentence)
    if intent in OPERATIONS and intent != "drop":
        target = re.search(r"\b(?:to|as) \S", sentence.wording)
        again = target and read_change(Sentence(f"{intent} it {sentence.text[target.start() :]}"))
        if target and again and again.to:
            sentence.use(target.start(), len(sentence.text))
            return intent, {"to": again.to}
        # A new name belongs to one column; grounding restores it if the column is the same.
        return intent, options if intent == "retype" else {}
    return intent, options if intent in TOPICS else {}
