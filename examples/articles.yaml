# A flow: keeps the first article for each URL, writes those with a title as Parquet, and totals the views of each site.
#
#   tamis run examples/articles.yaml articles.jsonl.gz out/
name: articles
arguments: 2
consts:
  languages: [en, zh]
loader: JsonLine(arg1)
nodes:
  first: Distinct('url')
  readable: "Filter(lambda r: r.get('title') and r.get('lang') in languages)"
  table: Chain(readable, WriteParquet(arg2 + '/articles.parquet'))
  by_site: Chain(Group('site', emit_fast=False), aggs.Count(target_key='articles'), aggs.Sum('views'))
  totals: Chain(by_site, RenameFields(key='site', values='views'), WriteCSV(arg2 + '/sites.csv', 'site', 'articles', 'views'))
processor: Chain(first, Fork(table, totals))
