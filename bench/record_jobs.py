"""The record benchmark's jobs, as flows and as SQL. The SQL is handed the types of just the columns that it needs."""

from dataclasses import dataclass

PROJECT = (
    "FieldsNonEmpty('title'), Filter(lambda r: r['lang'] in ('en', 'zh') and {views} >= 100), "
    "Select('id', 'url', 'title', 'views'{nested})"
)
NESTED_PROJECT = PROJECT.format(views="(r.get('views') or 0)", nested=", 'source.name', 'source.geo.country'")
GROUP = "Select('site', 'views'), Group('site', emit_fast=False), aggs.Count(target_key='articles'), aggs.Sum('views')"

COLUMNS = {
    "id": "BIGINT",
    "url": "VARCHAR",
    "site": "VARCHAR",
    "lang": "VARCHAR",
    "title": "VARCHAR",
    "content": "VARCHAR",
    "views": "BIGINT",
    "tags": "VARCHAR[]",
    "source": "STRUCT(name VARCHAR, geo STRUCT(country VARCHAR))",
}
FLAT = "id, url, site, lang, title, content, views"
POPULAR = "FROM {table} WHERE title <> '' AND lang IN ('en', 'zh') AND views >= 100"
PROJECT_SQL = f"SELECT id, url, title, views, source.name, source.geo.country {POPULAR}"
GROUP_SQL = "SELECT site, sum(views), count(*) FROM {table} GROUP BY site"


@dataclass(frozen=True)
class Job:
    input: str
    steps: str
    sql: str
    output: str = "jsonl"

    def loader(self, path: str) -> str:
        name = {"csv": "CSV", "parquet": "parquet.Parquet"}.get(self.input.split(".")[-1], "JsonLine")
        return f"{name}({path!r})"

    def processor(self, path: str) -> str:
        columns = "".join(f", {name!r}" for name in FLAT.split(", "))
        writer = {"parquet": f"WriteParquet({path!r})", "csv": f"WriteCSV({path!r}{columns})"}
        return f"Chain({self.steps}, {writer.get(self.output, f'WriteJson({path!r})')})"

    def statement(self, source: str, target: str) -> str:
        source, target = (path.replace("'", "''") for path in (source, target))
        types = {name: kind for name, kind in COLUMNS.items() if name in self.sql}
        table = f"read_json('{source}', format='newline_delimited', columns={types})"
        query = self.sql.format(table=table if "jsonl" in self.input else f"'{source}'", path=source)
        # No table holds these records unchanged, so whole ones are copied as lines.
        lines = " (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')" if "{path}" in self.sql else ""
        return f"COPY ({query}) TO '{target}'{lines}"


def _to(suffix: str) -> Job:
    return Job("articles.jsonl", f"Select({FLAT.split(', ')})", f"SELECT {FLAT} FROM {{table}}", suffix)


JOBS = {
    "project": Job("articles.jsonl", NESTED_PROJECT, PROJECT_SQL),
    "explode": Job(
        "articles.jsonl",
        "Select('id', 'site', 'title', 'tags'), Flat(key='tags', inherit_props=True), AddFields(version=2), "
        "ConcatFields('key', 'id', 'tags')",
        "SELECT *, 2 AS version, id || '_' || tag AS key "
        "FROM (SELECT id, site, title, unnest(tags) AS tag FROM {table})",
    ),
    "dedup": Job(
        "articles.jsonl",
        "Distinct('url')",
        "SELECT arg_min(json, line) "
        "FROM (SELECT json, row_number() OVER () AS line FROM read_ndjson_objects('{path}')) "
        "GROUP BY json->>'url' ORDER BY min(line)",
    ),
    "group": Job("articles.jsonl", GROUP, GROUP_SQL),
    "project from gzip": Job("articles.jsonl.gz", NESTED_PROJECT, PROJECT_SQL),
    "project from CSV": Job(
        "articles.csv",
        PROJECT.format(views="int(r['views'] or 0)", nested=""),
        f"SELECT id, url, title, views {POPULAR}",
    ),
    "group from CSV": Job("articles.csv", GROUP, GROUP_SQL),
    "project from Parquet": Job("articles.parquet", NESTED_PROJECT, PROJECT_SQL),
    "group from Parquet": Job("articles.parquet", GROUP, GROUP_SQL),
    "project, wide": Job("wide.jsonl", NESTED_PROJECT, PROJECT_SQL),
    "project, deep": Job("deep.jsonl", NESTED_PROJECT, PROJECT_SQL),
    "to Parquet": _to("parquet"),
    "to CSV": _to("csv"),
    "to gzip": _to("jsonl.gz"),
}

# How the other forms of the articles are made.
CONVERSIONS = {
    "articles.csv": Job("articles.jsonl", "", f"SELECT {FLAT} FROM {{table}}"),
    "articles.parquet": Job("articles.jsonl", "", f"SELECT {', '.join(COLUMNS)} FROM {{table}}"),
}
