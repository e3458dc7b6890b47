# A Wikidata dump to a file of entities and one of the relations between them.
#
#   tamis run examples/wikidata.yaml latest-all.json.bz2 out/
name: wikidata
arguments: 2
loader: WikidataJsonDump(arg1)
nodes:
  entities: Chain(wikidata.Entity, wikidata.ChineseSimple(['name', 'desc', 'aliases']), WriteJson(arg2 + '/entities.jsonl'))
  links: "Filter(lambda r: isinstance(r['object_id'], str) and r['object_id'][:1] == 'Q' and r['object_id'][1:].isdigit())"
  simple: Chain(wikidata.Simplify, wikidata.SimplifyProps, wikidata.ChineseSimple)
  relations: Chain(simple, wikidata.Relation, links, RemoveFields('object_name'), WriteJson(arg2 + '/relations.jsonl'))
processor: Fork(entities, relations)
