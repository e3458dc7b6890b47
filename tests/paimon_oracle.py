"""pypaimon, in its own environment, as the other reader and writer. Calls come pickled on standard input."""

import os
import pickle
import sys

import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.api.auth.dlf_signer import DLFDefaultSigner
from pypaimon.api.token_loader import DLFToken
from pypaimon.api.typedef import RESTAuthParameter
from pypaimon.table.row.blob import BlobDescriptor


def create(catalog, name, schema, **how):
    catalog = CatalogFactory.create(catalog)
    catalog.create_database(name.split(".")[0], True)
    catalog.create_table(name, Schema.from_pyarrow_schema(pa.ipc.read_schema(pa.py_buffer(schema)), **how), False)


def write(catalog, name, rows, overwrite=False):
    builder = CatalogFactory.create(catalog).get_table(name).new_batch_write_builder()
    builder = builder.overwrite() if overwrite else builder
    writer = builder.new_write()
    writer.write_arrow(pa.ipc.open_stream(rows).read_all())
    builder.new_commit().commit(writer.prepare_commit())
    writer.close()


def read(catalog, name, **options):
    builder = CatalogFactory.create(catalog).get_table(name).copy(options).new_read_builder()
    return builder.new_read().to_arrow(builder.new_scan().plan().splits()).to_pylist()


def describe(catalog, name):
    table = CatalogFactory.create(catalog).get_table(name)
    schema, latest = table.table_schema, table.snapshot_manager().get_latest_snapshot()
    facts = {key: getattr(schema, key) for key in ("partition_keys", "primary_keys", "options", "comment")}
    return {
        "types": {field.name: str(field.type) for field in schema.fields},
        "snapshot": latest and latest.id,
        **facts,
    }


def descriptor(uri, offset, length):
    return BlobDescriptor(uri, offset, length).serialize()


def dlf_signature(method, path, query, body, headers, keys):
    request = RESTAuthParameter(method=method, path=path, data=body, parameters=query)
    return DLFDefaultSigner("cn-hangzhou").authorization(request, DLFToken(*keys, None, None), "", headers)


if __name__ == "__main__":
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek():
        function, arguments, keywords = pickle.load(sys.stdin.buffer)
        try:
            reply = globals()[function](*arguments, **keywords)
        except Exception as error:
            reply = RuntimeError(f"pypaimon: {error!r}")
        pickle.dump(reply, replies)
        replies.flush()
