import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent_graph.adapters.inputs import read_text
from guards.sql.parsing import shared_parse
from tests.support.oversized import CASES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs RLIMIT_AS and /proc")


def test_input_past_a_limit_is_refused_in_one_line_under_a_cap_on_memory():
    done = subprocess.run(
        [sys.executable, "-m", "tests.support.oversized"],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "MALLOC_ARENA_MAX": "1"},
        capture_output=True,
        text=True,
        timeout=300,
        check=True,
    )
    said = dict(map(json.loads, done.stdout.splitlines()))
    assert {name: said[name] for name, (_, cause) in CASES.items() if cause not in said[name]} == {}
    assert [name for name, line in said.items() if "\n" in line or len(line) > 400] == []


def test_a_pipe_from_the_shell_is_read():
    with subprocess.Popen(["echo", "select 1"], stdout=subprocess.PIPE) as shell:
        assert read_text(Path(f"/dev/fd/{shell.stdout.fileno()}")) == "select 1\n"


def test_a_long_honest_query_is_within_the_parsers_budget():
    joins = "".join(f" join t{n} on t{n}.id=t.id" for n in range(200))
    columns = ",".join(f"date(a{n})+1" for n in range(5000))
    assert len(shared_parse(f"select {columns} from t{joins}", "postgres")[0].selects) == 5000
