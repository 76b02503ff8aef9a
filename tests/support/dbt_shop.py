"""A small dbt project in a real Git repository, built by real dbt."""

import shutil
from textwrap import dedent

from agent_graph.adapters.dbt import run_dbt
from agent_graph.adapters.git import run_git
from agent_graph.adapters.output import write_texts

FILES = {
    ".gitignore": "target/\n",
    "dbt_project.yml": "name: shop\nmodels: {shop: {+meta: {owner: data-team}}}\n",
    "seeds/raw_orders.csv": "id,amount,status,note,day\n1,10,paid,gift,2030-01-01\n",
    "seeds/raw_rates.csv": "code,cents\nEUR,100\n",
    "macros/units.sql": "{% macro units(column) %}{{ column }} / 100{% endmacro %}",
    "models/stg_orders.sql": """
        with source as (select * from {{ ref('raw_orders') }}),
        typed as (
            select id, cast(amount as decimal(10, 2)) as amount,
                cast(status as varchar(20)) as status, note, day
            from source
        )
        select * from typed
    """,
    "models/paid.sql": """{{ config(materialized='ephemeral') }}
        select id, amount from {{ ref('stg_orders') }} where status = 'paid'
    """,
    "models/revenue.sql": """{{ config(alias='fct_revenue') }}
        select sum(amount) as total from {{ ref('paid') }}
    """,
    "models/notes.sql": "select id, note from {{ ref('stg_orders') }}",
    "models/all_notes.sql": "select * from {{ ref('notes') }}",
    "models/stg_rates.sql": "select code, cents from {{ ref('raw_rates') }}",
    "models/rates.sql": "select code, {{ units('cents') }} as rate from {{ ref('stg_rates') }}",
    "models/schema.yml": """
        models:
          - name: stg_orders
            columns:
              - {name: id, data_tests: [unique]}
              - {name: note, config: {meta: {contains_pii: true}}}
        exposures:
          - name: finance
            type: dashboard
            owner: {email: cfo@example.com}
            depends_on: ["ref('rates')"]
    """,
}


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    return run_git(folder, *identity, *arguments).decode()


def commit_all(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Change")


def new_repository(folder, files):
    write_texts(folder, {path: dedent(text) for path, text in files.items()})
    git(folder, "init", "--quiet", "--initial-branch", "main")
    commit_all(folder)
    git(folder, "switch", "--quiet", "--create", "feature")


def build_shop(home):
    """Leave the repository in `home/shop`, and dbt's artifacts in `home/target`."""
    new_repository(home / "shop", FILES)
    copy = shutil.copytree(home / "shop", home / "built")
    for command in (["build"], ["docs", "generate"]):
        finished = run_dbt(copy, home / "wh.duckdb", command, 120)
        assert finished.returncode == 0, finished.stdout
