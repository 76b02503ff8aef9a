"""Both sides of a pull request, with the SQL of each model that only dbt can render."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from agent_graph.adapters.dbt_compile import render_models
from agent_graph.adapters.pull_request import Checkout
from guards.dbt.project import edited
from guards.dbt.shapes import Columns
from guards.jobs.check.pull_request import PullRequestFacts


def with_jinja_rendered(checkout: Checkout, stored: Columns, dialect: str) -> PullRequestFacts:
    facts, packages = checkout.facts, checkout.folder / "dbt_packages"
    base, head, scope = facts.base, facts.head, facts.compared().keys()
    touched = edited(base, head).union(facts.suspects)
    # dbt refuses a whole project for one `ref` to a deleted model.
    missed = {id for model in head.values() for id in model.parents if id in base} - head.keys()
    stubs = {base[id].path: "select 1" for id in missed if base[id].kind == "model"}
    render = partial(render_models, packages=packages, stored=stored, dialect=dialect)
    with ThreadPoolExecutor() as pool:
        earlier = pool.submit(render, base, scope, checkout.before)
        new = render(head, scope, {**checkout.after, **stubs})
        old = earlier.result()
    # A macro may give other text each time, such as the run's id, and that is no edit.
    same = {
        id: replace(base[id], sql=model.sql, parents=model.parents, render_error=model.render_error)
        for id, model in new.models.items()
        if id in base and id in head and id not in touched
        if not (id in new.asked and model.sql and old.models.get(id, model).sql)
    }
    rendered = {**old.models, **new.models}
    packaged = {id: model for id, model in rendered.items() if id not in base and id not in head}
    return replace(
        facts,
        base={**base, **old.models, **same, **packaged},
        head={**head, **{id: m for id, m in new.models.items() if id not in missed}, **packaged},
    )
