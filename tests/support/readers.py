"""Random SQL over four small tables, in forms that DuckDB and PostgreSQL both take."""

from itertools import count

TABLES = {
    "a": ["id", "k", "amt", "note"],
    "b": ["id", "k", "qty", "state"],
    "c": ["cid", "status", "amt"],
    "e": ["id", "doc", "unit", "seen", "tag"],
}
VIEWS = {"va": "a", "vc": "c"}
TYPES = {"doc": "json", "unit": "text", "seen": "timestamp"}


class Readers:
    """Each method gives SQL and its column names. What an engine refuses is thrown away later."""

    def __init__(self, draw):
        self.draw = draw

    def reader(self):
        self.ctes, self.read, self.numbers = [], set(), count(1)
        sql, _ = self.query(2)
        return f"with {', '.join(self.ctes)} {sql}" if self.ctes else sql, self.read

    def chance(self, odds):
        return self.draw.random() < odds

    def query(self, depth):
        if not self.chance(0.2):
            return self.select(depth)
        left, names = self.select(depth - 1)
        if self.chance(0.15):
            return f"({left}) union all select {', '.join(map(str, range(len(names))))}", names
        for _ in range(20):
            read, ctes = set(self.read), list(self.ctes)
            right, others = self.select(depth - 1)
            if len(others) == len(names):
                word = self.draw.choice(["union all"] * 4 + ["union", "except", "intersect"])
                return f"({left}) {word} ({right})", names
            self.read, self.ctes = read, ctes
        return left, names

    def source(self, depth):
        alias = f"t{next(self.numbers)}"
        if depth > 0 and self.chance(0.06):
            self.read |= {"a", "b"}
            union = "select * from shop.a x union all select * from shop.b y"
            self.ctes.append(f"{alias} as ({union})")
            return alias, alias, TABLES["a"]
        if depth > 0 and self.chance(0.55):
            sql, names = self.query(depth - 1)
            labels, names = self.relabelled(names)
            if self.chance(0.5):
                return f"({sql}) {alias}{labels}", alias, names
            self.ctes.append(f"{alias}{labels} as ({sql})")
            return alias, alias, names
        table = self.draw.choice([*TABLES, *VIEWS, "a", "b", "e"])
        self.read.add(VIEWS.get(table, table))
        labels, names = self.relabelled(TABLES[VIEWS.get(table, table)], 0.05)
        return f"shop.{table} {alias}{labels}", alias, names

    def relabelled(self, names, odds=0.2):
        if not self.chance(odds):
            return "", names
        labels = [f"p{n}" for n in range(self.draw.randint(1, len(names)))]
        return f"({', '.join(labels)})", labels + names[len(labels) :]

    def column(self, sources, wanted=None):
        columns = [(alias, name) for alias, names in sources for name in names]
        fitting = [c for c in columns if (c[1] == wanted if wanted else c[1] not in TYPES)]
        alias, name = self.draw.choice(fitting or columns)
        is_unique = sum(other == name for _, other in columns) == 1
        return name if is_unique and self.chance(0.6) else f"{alias}.{name}"

    def json_or_date(self, sources):
        doc, unit, seen = (self.column(sources, name) for name in TYPES)
        return self.draw.choice(
            [
                f"json_array_length({doc} -> 'items')",
                f"length(coalesce({doc} ->> 'name', ''))",
                f"extract(day from date_trunc({unit}, {seen}))",
                f"date_part({unit}, {seen})",
                f"date_part('month', {seen})",
            ]
        )

    def value(self, sources):
        one, other = self.column(sources), self.column(sources)
        if any("doc" in names for _, names in sources) and self.chance(0.5):
            return self.json_or_date(sources)
        if self.chance(0.1):
            return self.correlated(sources, "(select max({}) from {} where {})")
        if self.chance(0.05):
            return f"length(cast(to_json({self.draw.choice(sources)[0]}) as text))"
        window = [f"sum({one}) over (partition by {other})", f"rank() over (order by {one})"]
        return self.draw.choice([one, f"{one} + {other}", f"coalesce({one}, 0)", *window])

    def correlated(self, outer, form):
        sql, alias, names = self.source(0)
        inner = [(alias, names)]
        condition = f"{self.column(inner)} <= {self.column(outer + inner)}"
        return form.format(self.column(inner), sql, condition)

    def joined(self, depth):
        sql, alias, names = self.source(depth)
        sources, starred = [(alias, names)], names
        if self.chance(0.08):
            lateral = self.correlated(sources, "lateral (select {} as n2 from {} where {}) l")
            return f"{sql}, {lateral}", [*sources, ("l", ["n2"])], [*names, "n2"]
        if self.chance(0.4):
            right, alias, others = self.source(depth - 1)
            shared = [name for name in names if name in others and name not in TYPES]
            word = self.draw.choice(["join", "join", "left join", "full join"])
            if shared and self.chance(0.25):
                sql += f" {word} {right} using ({shared[0]})"
                starred = names + [name for name in others if name != shared[0]]
            elif self.chance(0.12):
                sql += f" natural {word} {right}"
                starred = names + [name for name in others if name not in names]
            else:
                on = f"{sources[0][0]}.{self.draw.choice(names)} = {alias}.{others[0]}"
                sql, starred = f"{sql} {word} {right} on {on}", names + others
            sources.append((alias, others))
        return sql, sources, starred

    def select(self, depth):
        body, sources, starred = self.joined(depth)
        if any("doc" in names for _, names in sources) and self.chance(0.3):
            return f"select {self.json_or_date(sources)} as n1 from {body}", ["n1"]
        if self.chance(0.2):
            body += f" where {self.column(sources)} > 1"
        elif self.chance(0.15):
            forms = ["exists (select * from {1} where {2})", "2 in (select {} from {} where {})"]
            body += f" where {self.correlated(sources, self.draw.choice(forms))}"
        if self.chance(0.1):
            key = self.draw.choice(["1", "n1"])
            return (
                f"select {self.column(sources)} as n1, count(*) as n2 from {body} group by {key}",
                ["n1", "n2"],
            )
        if self.chance(0.45):
            alias, own = self.draw.choice(sources)
            is_whole = len(set(starred)) == len(starred) and self.chance(0.7)
            items, names = ("*", starred) if is_whole else (f"{alias}.*", own)
            if "n1" not in names and "n2" not in names and self.chance(0.15):
                items, names = f"{items}, 1 as n1, 2 as n2", [*names, "n1", "n2"]
        else:
            plain = {c.rpartition(".")[2]: c for c in (self.column(sources), self.column(sources))}
            if self.chance(0.6):
                plain["n1"] = f"{self.value(sources)} as n1"
                if self.chance(0.1):
                    plain["n2"] = "n1 + 1 as n2"
            items, names = ", ".join(plain.values()), list(plain)
        sql = f"select {'distinct ' if self.chance(0.08) else ''}{items} from {body}"
        # Only a stored table's values are all different, which makes a LIMIT repeatable.
        if (
            len(sources) == 1
            and body.startswith("shop.")
            and "n1" not in names
            and self.chance(0.2)
        ):
            sql += f" order by {self.draw.randint(1, len(names))} limit 3"
        return sql, names
