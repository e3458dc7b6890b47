# GDELT's events to ClickHouse. The list has the address or the path of a `.export.CSV.zip` file on each line.
#
#   CLICKHOUSE_PASSWORD=… tamis run examples/gdelt.yaml files.txt --consts.host localhost
name: gdelt
arguments: 1
consts:
  host: localhost
  port: 8123
  user: default
  password: $CLICKHOUSE_PASSWORD
  # This engine merges the rows of one event, so a file that is loaded twice does no harm.
  create: >
    CREATE TABLE IF NOT EXISTS events (
      GlobalEventID UInt64, Day UInt32, Actor1Name String, Actor2Name String, EventCode String,
      GoldsteinScale Nullable(Float64), AvgTone Nullable(Float64), ActionGeo_CountryCode String, SOURCEURL String
    ) ENGINE = ReplacingMergeTree ORDER BY GlobalEventID
  columns: [GlobalEventID, Day, Actor1Name, Actor2Name, EventCode, GoldsteinScale, AvgTone, ActionGeo_CountryCode, SOURCEURL]
loader: Text(arg1)
nodes:
  clickhouse: database.clickhouse.CK(host, port, user, password, table='events', setup=create)
processor: Chain(Filter(len), web.gdelt.Export, Select(columns), DatabaseWriter(clickhouse))
