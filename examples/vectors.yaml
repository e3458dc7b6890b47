# The text and Markdown files of a folder, as chunks with vectors in Qdrant. The model runs on this machine.
#
#   QDRANT_API_KEY=… tamis run examples/vectors.yaml documents/ --consts.host localhost
name: vectors
arguments: 1
consts:
  host: localhost
  port: 6333
  api_key: $QDRANT_API_KEY
loader: "Directory(arg1, '.txt', '.md', recursive=True, filename_only=True)"
nodes:
  read: Map('util.files.text', key='filepath', target_key='text')
  cut: Map('util.split.simple', key='text', max_length=500)
  # With these ids, a second run replaces the points of the first.
  number: "FlatMap(lambda r: [{'id': f\"{r['filepath']}#{at}\", 'text': text} for at, text in enumerate(r['text'])])"
  qdrant: database.qdrant.Qdrant(host, port, api_key=api_key, collection='chunks', auto_create=True)
processor: Chain(read, cut, number, Embed('text', 'vector'), DatabaseWriter(qdrant))
