"""How people ask for a change."""

from functools import partial
from typing import Any, Final

from agent_graph.jobs.wording import change_values as values
from agent_graph.planner.intents import Intent


def _intent(name: str, description: str, examples: str, read: Any, operation: str = "") -> Intent:
    step = {"job": "change", "operation": operation or name}
    return Intent(name, description, examples, step, "none", True, read, model_fields=("to",))


INTENTS: Final = (
    _intent(
        "drop",
        "judge dropping columns or a table",
        "can I drop X | drop X | X be dropped | X is dropped | get rid of X | take X out"
        " | take X off X | rip X out | rip out X | strip X | cut X from X | pull X out"
        " | do away with X | do without X | live without X | happens without X | X goes away"
        " | X went away | want X gone | X is gone | X disappears | X needs to go | can X go"
        " | ok to lose X | if we lose X | tear down X | stop collecting X | stop storing X"
        " | stop populating X | stop sending X | phase out X | clean up X | goodbye to X"
        " | X is safe to drop | wipe out X | stop tracking X | cut it | take away X"
        " | want X out of X | no longer need X | X be taken off X | if X was not there"
        " | if X did not have X | X is going away | bye to X | stop exporting X | leave X out of X"
        " | get shot of X | trim X from X | will not have X | will not send X | dump the X table"
        " | would we miss X | be rid of X | X has to go | take X away | throw away X"
        " | exclude X from X | done with X | X is on the chopping block | X is history"
        " | get X out of X | stop having X | X can go | take out X | chuck X | cut X"
        " | lose the X column | X out of X for good | X loses its X | X go away"
        " | survive without X | cope without X | manage without X | X have to come out of X"
        " | X has to come out | X no longer had X | no longer have X | drop the X column"
        " | drop the X column from X | drop the X from X | stop carrying X"
        " | do not want to store X | X comes out of X | stop including X | X vanishes"
        " | should not be storing X | X get cut | stop selecting X",
        values.read_drop,
    ),
    _intent(
        "rename",
        "judge renaming columns or a table",
        "can I rename X to X | rename X | X be renamed | X -> X | X should be called X"
        " | call X X instead | call it X | change the name of X | change X to X | switch X to X"
        " | X be named X | new name for X | name it X instead | X becomes X"
        " | X is being renamed to X | X to be called X | call the X table X | if we called X X"
        " | X be known as X | alias X as X | standardise X to X | standardize X to X"
        " | swap the name of X | replace the name X with X | X gets a new name"
        " | X should really be called X | give X a new name | a better name for X"
        " | change the X name to X | X is going to be called X | X is now called X"
        " | use X as the name for X | X as the new name | update the column name X to X"
        " | turn X into X",
        values.read_rename,
    ),
    _intent(
        "retype",
        "judge a new type for a column",
        "can I change X to TYPE | retype X | cast X | convert X to TYPE | widen X"
        " | change the type of X | change the datatype of X | change X type | make X TYPE"
        " | X needs to be TYPE | X should be TYPE | X becomes TYPE | X were TYPE"
        " | convert X into TYPE | modify X TYPE | move X to TYPE | store X as TYPE | X -> TYPE"
        " | from TYPE to TYPE | go to TYPE | type change X | X to TYPE | if X was a TYPE"
        " | can X be TYPE | X as TYPE | X needs TYPE | give X the type TYPE | TYPE to TYPE"
        " | X ought to be TYPE | X is TYPE instead of TYPE | X has to be TYPE"
        " | more precision on X | make X longer",
        values.read_retype,
    ),
    _intent(
        "add",
        "judge adding a column",
        "add a column X to X | add X column to X | add X column | new column X"
        " | new column called X | add X TYPE to X | add a nullable X | add a NOT NULL column X"
        " | add X to X | add a column called X | create a column X | extend X with a column"
        " | add a X column on X | put a X column in X | put a X column on X"
        " | include a X column in X | an extra column X | X gains a X column | give X a X column"
        " | X is getting a new field | add a X TYPE on X | a new X column on X"
        " | X needs a new X column | need a X column | need a X field | X will get a X column"
        " | add a X TYPE onto X | X as an extra column | X as a new column | add X onto X"
        " | add a X column to X | add a flag X to X",
        values.read_add,
    ),
    _intent(
        "require",
        "judge making a column required",
        "make X NOT NULL | set X not null | make X required | make X non null | X be not null"
        " | not null constraint on X | a not null on X | enforce not null on X | forbid nulls in X"
        " | X to not null | X should be required | X should never be null | X must not be null"
        " | require X | stop allowing nulls in X | X is always filled | no more nulls in X"
        " | force X to always have a value | X must always be populated"
        " | X must always have a value | X can not be null | X can never be null"
        " | X can not be empty | stop accepting nulls for X | X has to be mandatory"
        " | X should not be nullable | X should not allow nulls | reject nulls in X"
        " | X no longer nullable | X is becoming required | ban nulls from X | X must be filled in"
        " | X is never null | nulls should not be allowed | X is always present",
        partial(values.read_changes, "require", {}),
    ),
    _intent("split", "judge splitting a column", "split X into X", values.read_split, "drop"),
    Intent(
        "other_change",
        "I judge changes to columns and tables, and not to rows, indexes, defaults or labels.",
        "delete the rows | delete the data in X | remove duplicates | remove the nulls"
        " | drop the index | add an index | drop the constraint | drop the default | add a default"
        " | remove the tag | drop the partition | truncate X | insert into X | update X set"
        " | mask X | hash X | encrypt X | merge X into X | wipe X | remove the owner"
        " | remove the description | X dropped in X | add rows",
    ),
)
