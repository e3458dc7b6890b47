# Made from the registry by `python -m tamis._api.stub`.
# fmt: off
# ruff: noqa

import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Literal, TypedDict

from tamis._api.registry import Operator

class _Options(TypedDict, total=False):
    custom_operator_paths: str | PathLike[str] | Sequence[object] | None
    export_type: Literal["jsonl", "parquet", "webdataset"] | None
    export_columns: Sequence[object] | Mapping[typing.Any, object] | None
    export_media: Literal["path", "bytes", "descriptor"] | None
    export_mode: Literal["overwrite", "append", "update"] | None
    incremental: bool | None
    rebuild: bool | None
    paimon_read: Mapping[typing.Any, object] | None
    paimon_table: Mapping[typing.Any, object] | None
    keep_stats_in_res_ds: bool | None
    np: int | None
    work_dir: str | PathLike[str] | None
    allow_failed: str | int | None
    memory_limit: str | int | None
    skip_op_error: bool | None
    python_timeout: float | None
    media_timeout: float | None
    cache_dir: str | PathLike[str] | None
    restart: bool | None
    retry_failed: bool | None
    keep_all: bool | None
    accelerator: Literal["cpu", "cuda", "npu"] | None
    media_root: str | PathLike[str] | None
    text_keys: str | Sequence[object] | None
    video_key: str | None
    image_key: str | None
    audio_key: str | None
    video_special_token: str | None
    image_special_token: str | None
    audio_special_token: str | None
    eoc_special_token: str | None
    storage_options: Mapping[typing.Any, object] | None
    paimon_catalog: Mapping[typing.Any, object] | None
    executor_type: Literal["default", "ray", "daft"] | None
    ray_address: str | None
    write_num_proc: object | None
    export_shard_size: str | None

class _ReadOptions(_Options, total=False):
    encoding: str | None
    sep: str | None
    skip_rows: int | None
    sheets: str | Sequence[object] | None

def AddFields(tmp: Mapping[typing.Any, object] | None = None, **kwargs: object) -> Operator:
    """Sets fields to constants where they are absent. A field that is null stays null.

    Args:
        tmp: A map from fields to their values.
        **kwargs: More of them, as `field=value`.
    """

def AddTS(key: str, millis: bool = True, upsert: bool = False) -> Operator:
    """Stores the current time, counted from 1970.

    Args:
        key: The field that takes it.
        millis: Counts milliseconds, not seconds.
        upsert: Also replaces a field that is there.
    """

def All(*filters: Callable[..., object] | Operator | str, key: str | None = None) -> Operator:
    """Keeps the records that pass all of several filters.

    Args:
        *filters: Filters or functions, asked in order until one refuses.
        key: The field that they are given; by default the whole record. A record that lacks it is
            dropped.
    """

def Any(*filters: Callable[..., object] | Operator | str, key: str | None = None) -> Operator:
    """Keeps the records that pass any of several filters.

    Args:
        *filters: Filters or functions, asked in order until one agrees.
        key: The field that they are given; by default the whole record. A record that lacks it is
            dropped.
    """

def Array(data: object) -> Operator:
    """Gives the items of a list.

    Args:
        data: The list. An object gives its keys, and a text its characters.
    """

def BlackList(cache: object, key: str | None = None) -> Operator:
    """Drops the records that are on a list.

    Args:
        cache: A list, a set, a look-up table, or a map, whose keys count.
        key: The field to look for, null if it is absent; by default the whole record.
    """

def Buffer(buffer_size: int = 100, mode: str | None = 'batch') -> Operator:
    """Gives lists of records instead of single ones.

    The last list holds what is left, and is never empty.

    Args:
        buffer_size: How many records go in a list.
        mode: With anything but `batch`, records pass one by one.
    """

def CSV(input_file: str | PathLike[str], sep: str | None = None, header: bool = True, skip_rows: int | None = None, encoding: str = 'utf8') -> Operator:
    """Gives each row of a CSV file as an object of texts.

    Blank rows are passed over. A short row lacks the last keys, and cells beyond the header are left
    out, with a note. A name that the header has twice gets its column's number, as in `price_3`.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        sep: What parts the cells. By default a comma, a tab or a semicolon, whichever fits the first
            rows.
        header: Whether the first row names the columns. If not, each row is a list.
        skip_rows: The rows before the header. By default a title is passed over, with a note.
        encoding: Python's name for its encoding, such as `gbk`. A byte-order mark wins.
    """

def Chain(*nodes: object) -> Operator:
    """Passes records through operators, one after another.

    Args:
        *nodes: The operators, in order.
    """

def Collect(mode: str | None = 'stop') -> Operator:
    """Holds all records until the input ends.

    What does not fit in memory goes to disk.

    Args:
        mode: What it gives: `single` each record at the end, `batch` one list of all at the end,
            `bypass` each record as it comes, `stop` nothing.
    """

def ConcatArray(*source_keys: str, target_key: str | None = None) -> Operator:
    """Joins the lists in several fields into one. Any other value counts as a list of one.

    Args:
        *source_keys: The fields to join. Those that are absent are skipped.
        target_key: The field that takes the list. Without it, the list is the new record.
    """

def ConcatFields(target_key: str, *source_keys: str, separator: str = '_', prefix: object = '', suffix: object = '') -> Operator:
    """Joins fields into one text. A field that is absent or null gives `None`.

    Args:
        target_key: The field that takes the text.
        *source_keys: The fields to join.
        separator: What goes between them.
        prefix: What goes before them.
        suffix: What goes after them.
    """

def CopyFields(tmp: Mapping[typing.Any, object] | None = None, **kwargs: object) -> Operator:
    """Copies fields, one after another. A source that is absent gives null.

    Args:
        tmp: A map from sources to targets.
        **kwargs: More of them, as `source='target'`.
    """

def Count(ticks: int = 1000, label: object = '-') -> Operator:
    """Counts the records that pass, and reports on standard error.

    Args:
        ticks: Reports after every so many records. With 0 it reports only the total.
        label: The counter's name in the reports.
    """

def DatabaseWriter(db: object, write_mode: str | None = None, **kwargs: object) -> Operator:
    """Writes each record to a database, and passes it on. A record that the database refuses is a failed
    row.

    Args:
        db: The client.
        write_mode: 'upsert' replaces a record with the same key, and 'insert' fails the new one. By
            default 'upsert'.
        **kwargs: Options that win over the client's, such as `table` or `buffer_size`.
    """

def Directory(path: str | PathLike[str] | Iterable[str | PathLike[str]], *suffix: str, recursive: bool = False, type_mapping: Mapping[typing.Any, object] | None = None, filename_only: bool = False, data_format: object = None, encoding: str = 'utf8', sep: str | None = None, header: bool = True, with_header: bool = True, skip_rows: int | None = None, sheets: object = None, password: str | None = None) -> Operator:
    """Reads the files of a folder in sorted order, and gives `{'filename': name, 'data': record}` for each
    record.

    The suffix picks the loader: `.txt` Text, `.json` Json, `.jsonl` JsonLine, `.jsona` JsonArray,
    `.jsonf` JsonFree, `.html`, `.md` and `.plain` TextPlain, `.raw` bytes, and the usual ones for CSV,
    YAML, Parquet, workbooks and archives. A file that cannot be read is a failed row. Hidden files are
    passed over.

    Args:
        path: A folder or a file, or a list of them.
        *suffix: How the names end that are read, in any letter case; `all` for every name. Without any,
            nothing is read.
        recursive: Whether the folders inside it are read too.
        type_mapping: Reads one suffix as another: `{'.json': '.jsonl'}`. The key `all` is every file,
            and `other` the rest.
        filename_only: Gives `{'filename': name, 'filepath': path}` for each file, and opens none.
        encoding: Python's name for the encoding of texts, such as `gbk`. A byte-order mark wins.
        sep: What parts the cells of CSV. By default a comma, a tab or a semicolon, whichever fits.
        header: Whether the first row of CSV or of a sheet names the columns.
        with_header: The same as `header`.
        skip_rows: The rows before the header. By default a title is passed over, with a note.
        sheets: Names of a workbook's sheets, or positions from 0. By default all.
        password: The password of zip and 7z archives.

    Accepted, without effect: data_format.
    """

def Distinct(key: str | Iterable[str] | None = None) -> Operator:
    """Keeps the first record for each value, in input order.

    Values are compared exactly, as in Python: 1, 1.0 and true are one value, and "1" is another. Lists
    and objects are compared by what they hold. Values that do not fit in memory go to disk.

    Args:
        key: The field to compare, or several. A name with dots that is no field is a path. A missing
            field counts as null. By default the whole record is compared.
    """

def DistinctByDatabase(db_client: object, key: str | None = None, record: bool | None = None, **kwargs: object) -> Operator:
    """Keeps the first record for each key, unless a database has that key.

    Args:
        db_client: The client.
        key: The field that holds the key, or a dotted path. By default the record is the key.
        record: Whether to add the new keys, once the run has published its result. Only rows that were
            written count. By default true for Redis; any other store is expected to get its keys from a
            writer.
        **kwargs: Options that win over the client's, such as `table` or `key_col`.
    """

def Embed(key: str = 'text', target_key: str = 'vector', model: str | None = None, api_base: str | None = None, api_key: str | None = None, batch_size: int = 32, **kwargs: object) -> Operator:
    """Adds the embedding of a text, from a model on this machine or from an OpenAI-compatible server.

    A record whose text is empty passes as it is. So does one whose call fails, which is also listed as
    failed.

    Args:
        key: The field with the text.
        target_key: The field for the vector.
        model: A BERT model of sentence-transformers, as a hub id or a folder; by default `sentence-
            transformers/all-MiniLM-L6-v2`. With `api_base`, the model's name on the server.
        api_base: The server's address, such as `http://localhost:8000/v1`.
        api_key: The server's key.
        batch_size: The most texts in a request.
        **kwargs: For a server: `concurrency`, `timeout`, `retries`, `requests_per_minute`, `remember`
            and `proxy`, as in docs/llm.md.
    """

def FieldsExist(*keys: str | Iterable[str]) -> Operator:
    """Keeps the records that have all of these fields, even if they are null.

    Args:
        *keys: The fields.
    """

def FieldsNonEmpty(*keys: str | Iterable[str]) -> Operator:
    """Keeps the records in which none of these fields is absent, null, empty, zero or false.

    Args:
        *keys: The fields.
    """

def File(path: str | PathLike[str], format: str | None = None, encoding: str = 'utf8', sep: str | None = None, header: bool = True, with_header: bool = True, skip_rows: int | None = None, sheets: object = None, password: str | None = None) -> Operator:
    """Gives the rows of a table in any format, which its suffix tells, as a recipe's `dataset_path` reads
    it.

    A `.json` file may hold an array, a value on each line, or one object. A line of a `.txt` file gives
    `{'text': line}`. An archive gives the rows of the tables in it.

    Args:
        path: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        format: The suffix to read it by, such as `.csv`, if its own does not tell.
        encoding: Python's name for the encoding of texts, such as `gbk`. A byte-order mark wins.
        sep: What parts the cells of CSV. By default a comma, a tab or a semicolon, whichever fits.
        header: Whether the first row of CSV or of a sheet names the columns.
        with_header: The same as `header`.
        skip_rows: The rows before the header. By default a title is passed over, with a note.
        sheets: Names of a workbook's sheets, or positions from 0. By default all.
        password: The password of zip and 7z archives.
    """

def Filter(matcher: Callable[..., object] | Operator | str | None = None, key: str | None = None) -> Operator:
    """Keeps the records for which a function gives a true value.

    Args:
        matcher: The function. Without one, every record is kept.
        key: The field that the function is given; by default the whole record. A record that lacks it
            is dropped.
    """

def FilterByTime(key: str | None = None, offset_days: float = 0) -> Operator:
    """Keeps the records whose time is not in the future.

    Args:
        key: The field with the time, in whole milliseconds from 1970. A record with anything else there
            is dropped.
        offset_days: Moves the present by this many days: -7 keeps what is at least a week old.
    """

def Flat(key: str | None = None, target_key: str | None = None, flat_mode: Literal["kv", "key", "value"] = 'kv', inherit_props: bool = False) -> Operator:
    """Emits each element of a list, or each entry of an object. Any other value gives nothing.

    Args:
        key: The field to take apart; by default the whole record.
        target_key: With `inherit_props`, the field that holds the element; by default `key`.
        flat_mode: What an object gives: its pairs, its keys, or its values, where objects gain `_key`.
        inherit_props: Emits a copy of the record for each element of a list. Needs `key`.
    """

def FlatMap(mapper: Callable[..., object] | Operator | str, key: str | None = None, flat_mode: Literal["kv", "key", "value"] = 'value', target_key: str | None = None, inherit_props: bool = False) -> Operator:
    """Applies a function, and takes its result apart as `Flat` does.

    Args:
        mapper: The function.
        key: The field that the function is given, null if it is absent; by default the whole record.
        flat_mode: What an object gives: its pairs, its keys, or its values, where objects gain `_key`.
        target_key: With `inherit_props`, the field that holds the element; by default `key`.
        inherit_props: Emits a copy of the record for each element of a list. Needs `key` or
            `target_key`.
    """

def FlatProperty(*keys: str | Iterable[str], inherit_props: bool = False) -> Operator:
    """Emits the value of each of these fields that is there.

    Args:
        *keys: The fields.
        inherit_props: Writes the record's other fields over each value that is an object.
    """

def Fork(*nodes: object, copy_data: bool = False) -> Operator:
    """Gives each record to each branch, and emits nothing.

    Args:
        *nodes: The branches, in order.
        copy_data: Gives each branch its own copy. Otherwise a branch sees the fields that earlier
            branches edited.
    """

def Format(key: str | None = None, **kwargs: object) -> Operator:
    """Takes a field for a template, and fills it with constants as Python's `str.format` does.

    Also named `FormatFields`.

    Args:
        key: The field with the template; by default the whole record.
        **kwargs: The constants, as `name=value`. At least one.
    """

def FromJson(key: str | None = None, target_key: str | None = None) -> Operator:
    """Replaces JSON text with its value. Where it is not JSON, the row is listed as failed and the field
    is null.

    Args:
        key: The field with the text; by default the whole record.
        target_key: The field that takes the value; by default `key`.
    """

def Function(function: Callable[..., object] | Operator | str, *args: object, **kwargs: object) -> Operator:
    """Replaces each record with what a function returns for it. Null drops it, and a generator gives many.

    Args:
        function: The function.
        *args: More arguments for the function.
        **kwargs: Keyword arguments for the function.
    """

def Group(by: str, emit_fast: bool = True) -> Operator:
    """Gives `{"key": …, "values": [records]}` for the records that have the same key.

    The key is the field as text, so 1 and "1" are one group, and null or a missing field gives "None".
    What does not fit in memory goes to disk, even within one group.

    Args:
        by: The field to group by.
        emit_fast: Whether only neighbouring records form a group. If false, all records with a key do,
            and the groups come when the input ends, in the order in which their keys were first seen.
    """

def If(node: object, matcher: Callable[..., object] | Operator | str | None = None, key: str | None = None) -> Operator:
    """Sends the records that match through an operator. The others pass unchanged.

    Args:
        node: The operator for the records that match.
        matcher: A function or a filter that says whether a record matches.
        key: Without a matcher, a record matches when this field is there and not empty, zero or false.
    """

def IfElse(node_a: object, node_b: object, matcher: Callable[..., object] | Operator | str | None = None, key: str | None = None) -> Operator:
    """Sends the records that match through one operator, and the others through another.

    Args:
        node_a: The operator for the records that match.
        node_b: The operator for the others.
        matcher: A function or a filter that says whether a record matches.
        key: Without a matcher, a record matches when this field is there and not empty, zero or false.
    """

def InjectField(kv: object, inject_path: object, reference_path: object = None) -> Operator:
    """Looks a field up in a table, and stores the entry if there is one.

    Args:
        kv: The table.
        inject_path: Where the entry goes. Objects on the way are made.
        reference_path: The field to look up, unless it is empty, zero or false; by default
            `inject_path`.
    """

def Input(msg: str = 'Enter a record, or `exit`: ') -> Operator:
    """Gives each line that is typed, trimmed, until `exit` or the end of the input.

    Args:
        msg: The prompt.
    """

def Join(source: object, on: str | Iterable[str] | None = None, left_on: str | Iterable[str] | None = None, right_on: str | Iterable[str] | None = None, how: str = 'inner', suffix: str = '_right') -> Operator:
    """Adds to each record the fields of the records in a file that have the same key.

    A record comes out once for each match, in the file's order. Keys are compared as in Python, and
    null or missing ones match nothing. Where a key of the file is only ever text, as in a CSV file, or
    only ever a number, 7 and "7" match, but not "07". Records without a match are counted. A broken
    record in the file stops the run. What does not fit in memory goes to disk.

    Args:
        source: The file, or a loader.
        on: The key on both sides: a field or a dotted path, or several.
        left_on: The key in the flow's records, if it differs from the file's.
        right_on: The key in the file.
        how: `inner` drops a record without a match; `left` keeps it, with null for the file's fields.
        suffix: Added to the name of a field of the file that the record already has.
    """

def Json(input_file: str | PathLike[str], encoding: str = 'utf8') -> Operator:
    """Gives a whole JSON file as one record.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        encoding: Python's name for its encoding, such as `gbk`. A byte-order mark wins.
    """

def JsonArray(input_file: str | PathLike[str], encoding: str = 'utf8') -> Operator:
    """Gives each element of the JSON array in a file, of any size.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        encoding: Python's name for its encoding, such as `gbk`. A byte-order mark wins.
    """

def JsonFree(input_file: str | PathLike[str], encoding: str = 'utf8') -> Operator:
    """Gives each of the JSON values that follow one another in a file, on any number of lines.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        encoding: Python's name for its encoding, such as `gbk`. A byte-order mark wins.
    """

def JsonLine(input_file: str | PathLike[str], encoding: str = 'utf8') -> Operator:
    """Gives the JSON value on each line of a file. A line that is not JSON is a failed row.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        encoding: Python's name for its encoding, such as `gbk`. A byte-order mark wins.
    """

def KeywordFilter(key: str | None = None, keywords: str | Iterable[str] | None = None, action: str = 'drop') -> Operator:
    """Drops or keeps the records whose text holds a keyword, in upper or lower case.

    Args:
        key: The field with the text; by default the whole record. A record that lacks it is dropped.
        keywords: The keywords. Spaces around them do not count.
        action: What happens to a record with a keyword: 'drop', or 'keep', which drops the others.
    """

def KeywordFilterV2(key: str | None = None, keywords: str | Iterable[str] | None = None, action: str = 'drop') -> Operator:
    """Drops or keeps the records whose text holds a keyword, in exactly that case.

    Args:
        key: The field with the text; by default the whole record. A record that lacks it is dropped.
        keywords: The keywords. Spaces around them do not count.
        action: What happens to a record with a keyword: 'drop', or 'keep', which drops the others.
    """

def LengthFilter(key: str | None = None, min_length: float = 1, max_length: float | None = None) -> Operator:
    """Keeps the records by the length of a text, a list or an object.

    Args:
        key: The field to measure; by default the whole record. A record that lacks it is dropped.
        min_length: The least length. Text is counted in characters.
        max_length: The greatest length.
    """

def Limit(skip: int = 0, n: int | None = None) -> Operator:
    """Keeps a stretch of records: `Limit(n)`, or `Limit(skip, n)`.

    Args:
        skip: How many to drop first. Without an `n` above zero, it is how many to keep.
        n: How many to keep.
    """

def Map(mapper: Callable[..., object] | Operator | str, *args: object, key: str | Iterable[str] | None = None, target_key: str | None = None, **kwargs: object) -> Operator:
    """Applies a function to each record, or to one of its fields. If the function raises an error, the row
    is listed as failed and the target field becomes null.

    Also named `MapUtil`, `mapper.MapUtil`.

    Args:
        mapper: The function.
        *args: More arguments for the function.
        key: The field that the function is given, or a list of fields; by default the whole record. A
            record that lacks one passes unchanged.
        target_key: The field that takes the result; by default `key`. With none the result is the new
            record: null drops it, and a generator gives many.
        **kwargs: Keyword arguments for the function.
    """

def MapFill(cache: object, target_key: str, source_key: str | None = None) -> Operator:
    """Looks a field up in a table, and stores the entry, or the field's own value if there is none.

    Args:
        cache: The table.
        target_key: The field that takes the result.
        source_key: The field to look up; by default `target_key`. A record that lacks it passes
            unchanged.
    """

def MapKV() -> Operator:
    """Swaps the keys and the values of an object. Of equal values, the last wins.
    """

def MapMulti(mapper: Callable[..., object] | Operator | str, *keys: str, **kwargs: object) -> Operator:
    """Applies one function to several fields. Fields that are absent are skipped.

    Args:
        mapper: The function.
        *keys: Fields that take their own results. They are done last.
        **kwargs: Pairs of the form `source='target'`.
    """

def MapRules(rules: object) -> Operator:
    """Makes a new object by rules. Fields that would be null are left out.

    Args:
        rules: Each rule names a new field and its source: `@x` is the record's field `x`, and anything
            else a constant. In text, `x` alone means `x:@x`.
    """

def MaxValue(target_key: str, *source_keys: str) -> Operator:
    """Stores the greatest of several fields. Those that are absent, empty, zero or false do not count.

    Args:
        target_key: The field that takes it.
        *source_keys: The fields to compare. If none counts, the row fails.
    """

def MergeFields(tmp: Mapping[typing.Any, object] | None = None, **kwargs: object) -> Operator:
    """Fills fields that are absent, empty, zero or false from other fields.

    Args:
        tmp: A map from sources to targets.
        **kwargs: More of them, as `source='target'`.
    """

def MinValue(target_key: str, *source_keys: str) -> Operator:
    """Stores the least of several fields. Those that are absent, empty, zero or false do not count.

    Args:
        target_key: The field that takes it.
        *source_keys: The fields to compare. If none counts, the row fails.
    """

def MultiLoader(*loaders: object) -> Operator:
    """Runs loaders one after another.

    Args:
        *loaders: The loaders.
    """

def Not(that: Callable[..., object] | Operator | str, key: str | None = None) -> Operator:
    """Keeps the records that a filter would drop.

    Args:
        that: A filter or a function.
        key: The field that it is given; by default the whole record. A record that lacks it is dropped.
    """

def Paimon(table: str, columns: str | Iterable[str] | None = None, partitions: Mapping[typing.Any, object] | None = None, snapshot: object = None) -> Operator:
    """Gives each row of a Paimon table, in the catalog that `paimon_catalog` names. A BLOB is a media
    reference.

    Args:
        table: `DATABASE.TABLE`.
        columns: The columns to read; by default all.
        partitions: For some partition keys, the value or the values to read: `{'month': ['2024-01',
            '2024-02']}`.
        snapshot: A snapshot's number or a tag; by default the newest snapshot.
    """

def Print(*keys: str | Iterable[str], with_id: bool = False, pretty: bool = False) -> Operator:
    """Prints each record on standard output, as Python would.

    Args:
        *keys: Prints only these fields of an object.
        with_id: Starts with the row's id, which names its file and its place there.
        pretty: Prints indented JSON.
    """

def Prompt(msg: object) -> Operator:
    """Prints a message on standard output for each record.

    Args:
        msg: The message.
    """

def Random(num_of_times: int = 0, seed: int | None = None) -> Operator:
    """Gives random numbers from 0 up to 1.

    Args:
        num_of_times: How many. With 0 they never end.
        seed: The same seed gives the same numbers.
    """

def Reduce(func: Callable[..., object] | Operator | str | None = None, source_key: str = 'values', target_key: str | None = None) -> Operator:
    """Stores what a function makes of a group's list.

    Args:
        func: A function of the list. By default the list is stored as it is.
        source_key: The field that holds the list. A record without it passes unchanged.
        target_key: The field for the result. By default it replaces the list.
    """

def ReduceBy(init_func: Callable[..., object] | Operator | str, add_func: Callable[..., object] | Operator | str, source_key: str = 'values', target_key: str | None = None) -> Operator:
    """Folds a group's list into one value, item by item.

    Args:
        init_func: A function from the list to the value to start with.
        add_func: A function from the value so far and an item to the next value.
        source_key: The field that holds the list. A record without it passes unchanged.
        target_key: The field for the result. By default it replaces the list.
    """

def RemoveEmptyOrNullFields() -> Operator:
    """Removes what is null or empty from an object or a list. Zero and false stay.
    """

def RemoveFields(key: object, *keys: object) -> Operator:
    """Removes fields.

    Args:
        key: A field, or a list of fields.
        *keys: More fields.
    """

def RenameFields(tmp: Mapping[typing.Any, object] | None = None, **kwargs: object) -> Operator:
    """Renames fields, one after another. A renamed field goes last, unless it replaces another.

    Args:
        tmp: A map from old names to new ones.
        **kwargs: More of them, as `old='new'`.
    """

def Repeat(num_of_repeats: int) -> Operator:
    """Emits each record several times. The copies are independent.

    Args:
        num_of_repeats: How many times, up to 10,000,000.
    """

def ReplaceFields(tmp: Mapping[typing.Any, object] | None = None, **kwargs: object) -> Operator:
    """Sets fields to constants, whether or not they are there.

    Args:
        tmp: A map from fields to their values.
        **kwargs: More of them, as `field=value`.
    """

def Sample(rate: float = 0.1, seed: int | None = None) -> Operator:
    """Keeps each record by chance.

    Args:
        rate: The chance, from 0 to 1.
        seed: With a seed, every run on the same files keeps the same records, on any number of cores.
    """

def Select(*keys: str | Iterable[str], short_key: bool = False) -> Operator:
    """Makes a new object of these fields, in this order. A field that is absent gives null.

    Args:
        *keys: The fields. Dots lead into nested objects, as in `user.name`.
        short_key: Names each field by the last part of its path, not by all of it.
    """

def SelectVal(key: object, inherit_props: bool = False) -> Operator:
    """Replaces the record with one of its fields. If that is absent or null, the record is dropped.

    Args:
        key: The field. Dots lead into nested objects.
        inherit_props: Writes the record's other fields over the value, if it is an object.
    """

def SkipN(n: int = 0) -> Operator:
    """Drops the first records.

    Args:
        n: How many.
    """

def Sleep(seconds: float = 1, max_seconds: float | None = None) -> Operator:
    """Waits for a random time before it passes each record on, one record at a time.

    Args:
        seconds: The shortest wait.
        max_seconds: The longest wait; by default `seconds`.
    """

def Sort(keyfunc: Callable[..., object] | Operator | str | None = None, key: str | None = None, reverse: bool = False, mode: str | None = 'single') -> Operator:
    """Sorts all records, and gives them when the input ends.

    Equal keys keep their order. Null, missing and NaN keys go last. The first key decides whether
    numbers, texts or lists are sorted, and a record with another kind of key fails. What does not fit
    in memory goes to disk.

    Args:
        keyfunc: A function from a record to its key.
        key: The field to sort by, if there is no `keyfunc`. Without either, records are their own keys.
        reverse: Whether the greatest key comes first.
        mode: What it gives: `single` each record, `batch` one list of all, `bypass` each record
            unsorted as it comes, `stop` nothing.
    """

def String(text: str, sep: str | None = '\n') -> Operator:
    """Gives the parts of a text.

    Args:
        text: The text.
        sep: What stands between the parts. None stands for any white space.
    """

def TakeN(n: int = 10) -> Operator:
    """Keeps the first records. The loader still reads the rest; `--limit` stops it.

    Args:
        n: How many.
    """

def Text(input_file: str | PathLike[str], encoding: str = 'utf8') -> Operator:
    """Gives each line of a file, trimmed at both ends. A blank line gives an empty text.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        encoding: Python's name for its encoding, such as `gbk`. A byte-order mark wins.
    """

def TextPlain(input_file: str | PathLike[str], encoding: str = 'utf8') -> Operator:
    """Gives a whole file as one text.

    Also named `TextBase`, `text.TextBase`.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        encoding: Python's name for its encoding, such as `gbk`. A byte-order mark wins.
    """

def TimedLoader(that: object, interval: float = 15, num_of_times: int = 0) -> Operator:
    """Runs a loader again and again, with a pause between its runs.

    Args:
        that: The loader.
        interval: The pause, in seconds.
        num_of_times: How often it runs. With 0 it goes on until it is interrupted.
    """

def ToArray() -> Operator:
    """Puts each record in a list of one.
    """

def ToDict(key: str = 'd') -> Operator:
    """Puts each record in a new object.

    Args:
        key: The field that holds it.
    """

def ToJson(key: str | None = None, ensure_ascii: bool = False, **kwargs: object) -> Operator:
    """Replaces a value with its JSON text.

    Args:
        key: The field with the value; by default the whole record.
        ensure_ascii: Escapes all but ASCII.
        **kwargs: `indent`, `sort_keys`, `separators` and `allow_nan`, as in Python's `json.dumps`; and
            `target_key`, the field that takes the text.
    """

def UUID(key: str = '_id', upsert: bool = False) -> Operator:
    """Stores a random UUID.

    Args:
        key: The field that takes it.
        upsert: Also replaces a field that is there.
    """

def Wait(seconds: float = 1) -> Operator:
    """Waits before it passes each record on, one record at a time.

    Args:
        seconds: How long.
    """

def While(node: object, matcher: Callable[..., object] | Operator | str | None = None, key: str | None = None, max_iterations: int = -1) -> Operator:
    """Sends a record through an operator again and again, for as long as it matches. A record that is
    empty, zero or false never matches.

    Args:
        node: The operator to repeat.
        matcher: A function or a filter that says whether a record matches.
        key: Without a matcher, a record matches when this field is there and not empty, zero or false.
        max_iterations: The most rounds for one record. A negative number sets no limit.
    """

def WhiteList(cache: object, key: str | None = None) -> Operator:
    """Keeps the records that are on a list.

    Args:
        cache: A list, a set, a look-up table, or a map, whose keys count.
        key: The field to look for, null if it is absent; by default the whole record.
    """

def WikidataJsonDump(input_file: str | PathLike[str]) -> Operator:
    """Gives each entity of a Wikidata JSON dump, or of any part of its lines.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
    """

def WikidataXmlIncr(input_file: str | PathLike[str]) -> Operator:
    """Gives the last revision of each entity in an incremental XML dump of Wikidata.

    Args:
        input_file: The XML file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
    """

def WikipediaAbstracts(input_file: str | PathLike[str]) -> Operator:
    """Gives each entry of a Wikipedia dump of abstracts as `title`, `abstract`, `url` and `site`.

    Args:
        input_file: The XML file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
    """

def WikipediaDump(input_file: str | PathLike[str], namespaces: object = 0, redirects: bool = False) -> Operator:
    """Gives each article of a Wikipedia dump as `title`, `content` (its markup), `text` (plain) and
    `site`.

    `site` is the file's name up to its first hyphen. Of several revisions, the last is given.

    Args:
        input_file: The XML file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        namespaces: The numbers of the namespaces to read; with None, all.
        redirects: Whether to give redirects too.
    """

def WriteCSV(output_file: str | PathLike[str], *keys: object, seperator: str | None = None, separator: str | None = None, sep: str | None = None, escape_formulas: bool = True, append: bool = False, encoding: str = 'utf8', mode: str | None = None, buffer_size: object = None) -> Operator:
    """Writes each record as a row of CSV, and passes it on.

    Null and missing fields are empty, and lists and objects are written as Python's `str` gives them.
    The file appears when the run has finished, and an earlier one stays until then.

    Args:
        output_file: The file. A name that ends in `.gz`, `.bz2`, `.xz` or `.zst` is compressed.
        *keys: The fields to write, which also make the header. Without them there is no header, and
            every field gets a column, in the order in which they are first seen.
        seperator: What stands between cells; a comma by default.
        separator: The same as `seperator`.
        sep: The same as `seperator`.
        escape_formulas: Whether to put `'` before text that a spreadsheet would run as a formula, such
            as `=A1` or `@name`. Numbers such as `-5` stay as they are. Turn it off if only programs
            read the file.
        append: Whether to add to the file instead of replacing it. With `keys`, it must have the same
            header. Without them, the order of its columns is not known, so give `keys` unless every run
            sees them in one order.
        encoding: Excel needs `utf-8-sig` to recognise UTF-8. A record with a character that the
            encoding lacks fails.
        mode: `gzip` compresses the file, and adds `.gz` to a name without it.

    Accepted, without effect: buffer_size.
    """

def WriteFiles(output_dir: str | PathLike[str], name_key: str = 'id', content_key: str = 'content', suffix: str | None = None, output_format: str = 'auto') -> Operator:
    """Writes a file for each record, and passes the record on.

    Each file appears whole, as soon as its record arrives. Of records with the same name the last one
    is kept, and the summary counts the others. A record whose name would lead out of the folder fails.

    Args:
        output_dir: The folder.
        name_key: The field with the file's name, which may include sub-folders.
        content_key: The field with the contents; `None` writes the whole record. No file is written for
            empty contents.
        suffix: What is added to each name, such as `.html`.
        output_format: `auto` writes objects as JSON and the rest as text; `json` and `str` force one.
            Bytes stay as they are.
    """

def WriteJson(output_file: str | PathLike[str], append: bool = False, encoding: str = 'utf8', buffer_size: object = None, sep: str | None = '\n', mode: str | None = None) -> Operator:
    """Writes each record as a line of JSON, and passes it on. Bytes are written as empty text.

    The file appears when the run has finished, and an earlier one stays until then. If the input never
    ends, records reach the file as they come.

    Args:
        output_file: The file. A name that ends in `.gz`, `.bz2`, `.xz` or `.zst` is compressed.
        append: Whether to add to the file instead of replacing it.
        encoding: Such as `gbk`. A record with a character that the encoding lacks fails.
        sep: What follows each record.
        mode: `gzip` compresses the file, and adds `.gz` to a name without it.

    Accepted, without effect: buffer_size.
    """

def WriteJsonIf(the_filter: Callable[..., object] | Operator | str, output_dir: str | PathLike[str], mode: str | None = 'gzip', scroll: int = 100) -> Operator:
    """Passes on the records that a filter keeps, and sets the others aside as `WriteJsonScroll` would
    write them.

    Args:
        the_filter: A function or a filter. Records that are not objects pass without being shown to it.
        output_dir: The folder.
        mode: `gzip` gives `.json.gz` files, and `None` gives `.json`.
        scroll: The records in each file.
    """

def WriteJsonScroll(output_dir: str | PathLike[str], mode: str | None = 'gzip', scroll: int = 10000) -> Operator:
    """Writes records as lines of JSON to a row of files, and passes them on.

    A file appears when it is full. Its name starts with the time in seconds, and sorts after the
    earlier ones. No file is ever replaced.

    Args:
        output_dir: The folder.
        mode: `gzip` gives `.json.gz` files, and `None` gives `.json`.
        scroll: The records in each file.
    """

def WritePaimon(table: str, mode: str | None = None, media: str | None = None, partition_keys: str | Iterable[str] | None = None, primary_keys: str | Iterable[str] | None = None, options: Mapping[typing.Any, object] | None = None, comment: str | None = None, add_columns: bool = False, incremental: bool = False, rebuild: bool = False) -> Operator:
    """Writes each record as a row of a Paimon table, and passes it on.

    All rows appear in one snapshot when the run has finished. The database and the table are made if
    they are missing. A record that does not fit the table's types fails.

    Args:
        table: `DATABASE.TABLE`.
        mode: `overwrite` or `append`. By default a table is overwritten if only this flow has written
            it, and refused if not.
        media: `bytes`, `descriptor` or `path`: how media are stored. By default as the table has them,
            or else as bytes.
        partition_keys: For a new table.
        primary_keys: For a new table.
        options: Paimon's options for a new table.
        comment: For a new table.
        add_columns: Whether a table that exists is given the columns that it lacks.
        incremental: Whether the flow takes only the records that its earlier runs have not, and
            appends.
        rebuild: With `incremental`: takes every record again, and overwrites.
    """

def WriteParquet(output_file: str | PathLike[str], *keys: object, compression: str | None = 'snappy') -> Operator:
    """Writes each record as a row of a Parquet file, and passes it on.

    Every key gets a column, however late it first appears. Whole numbers among floats become floats,
    single values among lists become lists of one, and any other mix of types becomes text, with JSON
    for what is not text. So do integers that no type of 64 bits holds, and objects with over 256
    different keys. A record that is not an object fails. The file appears when the run has finished,
    and an earlier one stays until then.

    Args:
        output_file: The file.
        *keys: The fields to write; by default all.
        compression: `snappy`, `zstd`, `gzip` or `None`.
    """

def WriteText(output_file: str | PathLike[str], append: bool = False, encoding: str = 'utf8', buffer_size: object = None, sep: str | None = '\n', mode: str | None = None) -> Operator:
    """Writes each record as a line of text, as Python's `str` gives it, and passes it on.

    The file appears when the run has finished, and an earlier one stays until then. If the input never
    ends, records reach the file as they come.

    Args:
        output_file: The file. A name that ends in `.gz`, `.bz2`, `.xz` or `.zst` is compressed.
        append: Whether to add to the file instead of replacing it.
        encoding: Such as `gbk`. A record with a character that the encoding lacks fails.
        sep: What follows each record.
        mode: `gzip` compresses the file, and adds `.gz` to a name without it.

    Accepted, without effect: buffer_size.
    """

def WriteWebDataset(output_file: str | PathLike[str], shard_size: object = 0, split_key: str | None = None) -> Operator:
    """Writes each record as a sample of a WebDataset, and passes it on.

    A sample has its clips, images or sounds, its text as `txt`, and its fields as `json`, where each
    file is named by its key in the sample. The shards appear when the run has finished, and earlier
    ones stay until then.

    Args:
        output_file: `clips.tar`, whose shards are `clips-000000.tar` and so on; or a folder, for
            `shard.tar` in it.
        shard_size: The most bytes in a shard, such as `'1GB'`. With 0 there is one file.
        split_key: A field whose values, such as `train` and `validation`, each get shards of their own.
    """

def Yaml(input_file: str | PathLike[str], encoding: str = 'utf8') -> Operator:
    """Gives each document of a YAML file as one record. It is read as YAML 1.1, and dates stay text.

    Args:
        input_file: The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        encoding: Python's name for its encoding, such as `gbk`. A byte-order mark wins.
    """

class aggs:
    @staticmethod
    def Collect(field: str, keep_null: bool = False, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """The values of a field in a group's records.

        Args:
            field: The field, or a dotted path.
            keep_null: Whether to keep null, false, zero and empty values.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Count(source_key: str = 'values', target_key: str | None = None) -> Operator:
        """Counts a group's records.

        Args:
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Distinct(field: str, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """The different values of a field in a group's records, in the order in which they first occur.

        Args:
            field: The field, or a dotted path. A missing one counts as null.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def First(source_key: str = 'values', target_key: str | None = None) -> Operator:
        """A group's first record.

        Args:
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Head(num: int = 10, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """A group's first records.

        Args:
            num: How many. If negative, all but the last so many.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Last(source_key: str = 'values', target_key: str | None = None) -> Operator:
        """A group's last record.

        Args:
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Max(field: str, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """The greatest number in a field of a group's records.

        Fields are read as `aggs.Sum` reads them. Without numbers the result is null.

        Args:
            field: The field.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Mean(field: str, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """The mean of a field over a group's records.

        Fields are read as `aggs.Sum` reads them. Without numbers the result is null.

        Args:
            field: The field.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Min(field: str, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """The least number in a field of a group's records.

        Fields are read as `aggs.Sum` reads them. Without numbers the result is null.

        Args:
            field: The field.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Nth(i: int = 0, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """The record at a place in a group, or null if there is none.

        Args:
            i: The place, from 0. A negative one counts from the end.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def OrderBy(field: str, descend: bool = False, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """Sorts a group's records by a field.

        Equal keys keep their order. Null, missing and NaN keys go last. A group that mixes numbers and text
        fails.

        Args:
            field: The field.
            descend: Whether the greatest key comes first.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Sample(rate: float = 0.01, seed: int | None = None, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """A random part of a group's records.

        Args:
            rate: The chance of each record to be kept, from 0 to 1.
            seed: With a seed, every run over the same input keeps the same records.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Std(field: str, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """The population standard deviation of a field over a group's records.

        Fields are read as `aggs.Sum` reads them. Without numbers the result is null.

        Args:
            field: The field.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Sum(field: str, init: object = 0, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """Adds up a field over a group's records.

        Null and missing fields are skipped. True and false count as 1 and 0. Text is read as a float,
        without its commas; what is no number is skipped and counted in the summary. A sum of integers is
        exact.

        Args:
            field: The field.
            init: What is added to the sum.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Tail(num: int = 10, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """A group's last records.

        Args:
            num: How many. If negative, all but the first so many.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

    @staticmethod
    def Var(field: str, source_key: str = 'values', target_key: str | None = None) -> Operator:
        """The population variance of a field over a group's records.

        Fields are read as `aggs.Sum` reads them. Without numbers the result is null.

        Args:
            field: The field.
            source_key: The field that holds the list. A record without it passes unchanged.
            target_key: The field for the result. By default it replaces the list.
        """

def alphanumeric_filter(*, tokenization: bool = False, min_ratio: float = 0.25, max_ratio: float | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by their share of letters and digits.

    Statistic `alnum_ratio`. The letters and numbers of every script count.

    Args:
        tokenization: Measure `alpha_token_ratio`, letters per token of Pythia, instead. That needs the
            `datajuicer` extra.
        min_ratio: The lowest ratio to keep.
        max_ratio: The highest ratio to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

class ar:
    @staticmethod
    def Rar(*args: object, **kwargs: object) -> Operator:
        """Not supported. Unpack a RAR archive, or pack it as zip, tar or 7z.

        Accepted, without effect: *args, **kwargs.
        """

    @staticmethod
    def SevenZip(path: str | PathLike[str] | Iterable[str | PathLike[str]], *suffix: str, type_mapping: Mapping[typing.Any, object] | None = None, inner_file: str | None = None, recursive: object = None, encoding: str = 'utf8', sep: str | None = None, header: bool = True, with_header: bool = True, skip_rows: int | None = None, sheets: object = None, password: str | None = None) -> Operator:
        """Reads the members of a 7z archive.

        Each record comes as `{'filename': member, 'data': record}`, in the archive's order. Members are
        chosen and read as `Directory` does with files.

        Also named `SevenZip`.

        Args:
            path: The archive, or a list of them.
            *suffix: How the names end that are read; `all` for every name. Without any, nothing is read.
            type_mapping: Reads one suffix as another: `{'.json': '.jsonl'}`. The key `all` is every member.
            inner_file: The whole name of the only member to read.
            encoding: Python's name for the encoding of texts, such as `gbk`. A byte-order mark wins.
            sep: What parts the cells of CSV. By default a comma, a tab or a semicolon, whichever fits.
            header: Whether the first row of CSV or of a sheet names the columns.
            with_header: The same as `header`.
            skip_rows: The rows before the header. By default a title is passed over, with a note.
            sheets: Names of a workbook's sheets, or positions from 0. By default all.
            password: The password of zip and 7z archives.

        Accepted, without effect: recursive.
        """

    @staticmethod
    def Tar(path: str | PathLike[str] | Iterable[str | PathLike[str]], *suffix: str, type_mapping: Mapping[typing.Any, object] | None = None, inner_file: str | None = None, recursive: object = None, encoding: str = 'utf8', sep: str | None = None, header: bool = True, with_header: bool = True, skip_rows: int | None = None, sheets: object = None, password: str | None = None) -> Operator:
        """Reads the members of a tar archive, which may end in `.gz`, `.bz2`, `.xz`, `.zst` or `.tgz`.

        Each record comes as `{'filename': member, 'data': record}`, in the archive's order. Members are
        chosen and read as `Directory` does with files.

        Also named `Tar`.

        Args:
            path: The archive, or a list of them.
            *suffix: How the names end that are read; `all` for every name. Without any, nothing is read.
            type_mapping: Reads one suffix as another: `{'.json': '.jsonl'}`. The key `all` is every member.
            inner_file: The whole name of the only member to read.
            encoding: Python's name for the encoding of texts, such as `gbk`. A byte-order mark wins.
            sep: What parts the cells of CSV. By default a comma, a tab or a semicolon, whichever fits.
            header: Whether the first row of CSV or of a sheet names the columns.
            with_header: The same as `header`.
            skip_rows: The rows before the header. By default a title is passed over, with a note.
            sheets: Names of a workbook's sheets, or positions from 0. By default all.
            password: The password of zip and 7z archives.

        Accepted, without effect: recursive.
        """

    @staticmethod
    def Zip(path: str | PathLike[str] | Iterable[str | PathLike[str]], *suffix: str, type_mapping: Mapping[typing.Any, object] | None = None, inner_file: str | None = None, recursive: object = None, encoding: str = 'utf8', sep: str | None = None, header: bool = True, with_header: bool = True, skip_rows: int | None = None, sheets: object = None, password: str | None = None) -> Operator:
        """Reads the members of a zip archive.

        Each record comes as `{'filename': member, 'data': record}`, in the archive's order. Members are
        chosen and read as `Directory` does with files.

        Also named `Zip`.

        Args:
            path: The archive, or a list of them.
            *suffix: How the names end that are read; `all` for every name. Without any, nothing is read.
            type_mapping: Reads one suffix as another: `{'.json': '.jsonl'}`. The key `all` is every member.
            inner_file: The whole name of the only member to read.
            encoding: Python's name for the encoding of texts, such as `gbk`. A byte-order mark wins.
            sep: What parts the cells of CSV. By default a comma, a tab or a semicolon, whichever fits.
            header: Whether the first row of CSV or of a sheet names the columns.
            with_header: The same as `header`.
            skip_rows: The rows before the header. By default a title is passed over, with a note.
            sheets: Names of a workbook's sheets, or positions from 0. By default all.
            password: The password of zip and 7z archives.

        Accepted, without effect: recursive.
        """

def audio_duration_filter(*, min_duration: float = 0.0, max_duration: float | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps sounds by their length.

    Statistic `audio_duration`: the seconds that the file decodes to, whatever its header says.

    Args:
        min_duration: Shortest sound to keep, in seconds.
        max_duration: Longest sound to keep, in seconds.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def audio_size_filter(*, min_size: str = '0', max_size: str = '1TB', any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps sounds by the size of their files.

    Statistic `audio_sizes`, in bytes. A file that does not decode fails.

    Args:
        min_size: Smallest file to keep, such as `20KB`, where a KB is 1024 bytes.
        max_size: Largest file to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def audio_speech_to_text_mapper(*, hf_model: str | PathLike[str] = 'openai/whisper-small', transcript_field: str = 'transcript', language: str | None = None, translate: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Writes down what is said in each sound, with Whisper. It needs the `torch` extra.

    A silent sound gets an empty text, and a row with several sounds a list of texts.

    Args:
        hf_model: A Whisper model: a hub id or a folder.
        transcript_field: The column for the text.
        language: The language that is spoken, such as `en` or `zh`. By default the model tells.
        translate: Write English, whatever is spoken.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def average_line_length_filter(*, min_len: float = 10.0, max_len: float | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by the mean length of their lines.

    Statistic `avg_line_length`: the text's length, line ends included, over its number of lines.

    Args:
        min_len: The lowest mean to keep, in characters.
        max_len: The highest mean to keep, in characters.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def character_repetition_filter(*, rep_len: int = 10, min_ratio: float = 0.0, max_ratio: float = 0.5, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by how much they repeat runs of characters.

    Statistic `char_rep_ratio`: the share of all runs that the commonest repeated ones have. As many are
    taken as the square root of the number of different runs.

    Args:
        rep_len: The characters in a run.
        min_ratio: The lowest ratio to keep.
        max_ratio: The highest ratio to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def clean_copyright_mapper(*, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Removes the copyright notice from source code.

    That is the first `/* */` comment, if it says "copyright". A text without such a comment loses its
    leading lines that are empty or start with `//`, `#` or `--`, whatever they say: a Markdown heading
    too.

    Args:
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def clean_email_mapper(*, pattern: str | None = None, repl: str = '', text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Removes or replaces e-mail addresses.

    As in Data-Juicer, an address whose domain starts with a capital is not found.

    Args:
        pattern: A regular expression in Python's syntax, to find instead. `.` also matches a line end.
        repl: What takes the place of each. `\\1` and `\\g<name>` stand for the pattern's groups.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def clean_links_mapper(*, pattern: str | None = None, repl: str = '', text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Removes or replaces links.

    A link starts with a scheme, with `www.`, or with a domain and a slash, and goes on to the next
    space.

    Args:
        pattern: A regular expression in Python's syntax, to find instead. `.` also matches a line end.
        repl: What takes the place of each. `\\1` and `\\g<name>` stand for the pattern's groups.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def custom_operator(path: str | PathLike[str], op_args: Mapping[typing.Any, object] | None = None, content_type: str | None = None, input_columns: str | Iterable[str] | None = None, batch_size: int = 1024, timeout: float | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None) -> Operator:
    """Runs an operator in ModelArts' form: the classes `PreProcess`, `Process` and `PostProcess` of its
    `process.py`.

    Args:
        path: The operator's folder, or its tar.
        op_args: Its own parameters, which each class is given.
        content_type: The kind of dataset that it is told that it has.
        input_columns: The columns that it is told to work on.
        batch_size: The most rows in one call of a `BatchMapper` or a `BatchFilter`.
        timeout: The seconds that one call may take; by default the run's limit.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.
    """

class database:
    class clickhouse:
        @staticmethod
        def CK(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """A client of ClickHouse, through its HTTP port.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Also named `database.CK`, `database.CKWriter`, `database.clickhouse.CKWriter`.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

    class elasticsearch:
        @staticmethod
        def ES(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """A client of Elasticsearch or OpenSearch.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Also named `database.ES`, `database.ESWriter`, `database.elasticsearch.ESWriter`,
            `database.opensearch.OpenSearch`.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

    class minio:
        @staticmethod
        def MinIO(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """A client of MinIO, with an object for each record.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

        @staticmethod
        def Write(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """As `database.minio.MinIO`, but it makes its bucket, and by default a value is the path of a file.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

    class mongodb:
        @staticmethod
        def MongoDB(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """A client of MongoDB.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Also named `database.Mongo`, `database.mongodb.Mongo`, `database.mongo.MongoDB`,
            `database.MongoWriter`, `database.mongodb.MongoWriter`.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

    class mysql:
        @staticmethod
        def MySQL(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """A client of MySQL or MariaDB.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

    class postgres:
        @staticmethod
        def PG(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """A client of PostgreSQL.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Also named `database.PG`, `database.postgres.PostgreSQL`.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

    class qdrant:
        @staticmethod
        def Qdrant(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """A client of Qdrant, through its HTTP port.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

    class redis:
        @staticmethod
        def Redis(host: str = 'localhost', port: int | None = None, username: object = None, password: object = None, **kwargs: object) -> Operator:
            """A client of a set of keys in Redis, for `DistinctByDatabase`.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Args:
                host: The server.
                port: Its port; by default the usual one.
                username: The user.
                password: The password.
                **kwargs: The options in docs/databases.md, such as `database`, `table` and `secure`.
            """

    class sqlite:
        @staticmethod
        def SQLite(dbpath: str | PathLike[str], **kwargs: object) -> Operator:
            """A client of an SQLite file.

            Where an operator stands it writes each record, and where a loader stands it reads them.

            Args:
                dbpath: The file.
                **kwargs: The options in docs/databases.md, such as `table` and `setup`.
            """

def document_deduplicator(*, lowercase: bool = False, ignore_non_character: bool = False, backend: object = None, redis_address: object = None, dedup_set_num: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps the first row with each text.

    Space at the ends of a text does not count. The reject of a duplicate names the row that was kept.

    Also named `ray_document_deduplicator`.

    Args:
        lowercase: Whether texts are compared in lower case.
        ignore_non_character: Whether texts are compared without their spaces, digits and ASCII
            punctuation.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: backend, redis_address, dedup_set_num, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def document_minhash_deduplicator(*, tokenization: Literal["space", "punctuation", "character", "sentencepiece"] = 'space', window_size: int = 5, lowercase: bool = True, ignore_pattern: str | None = None, lang: str = 'en', num_permutations: int = 256, jaccard_threshold: float = 0.7, num_bands: int | None = None, num_rows_per_band: int | None = None, tokenizer_model: str | None = None, union_find_parallel_num: object = None, union_threshold: object = None, max_pending_edge_buffer_task: object = None, num_edge_buffer_task_returns: object = None, max_pending_filter_tasks: object = None, num_filter_task_returns: object = None, merge_batch_size: object = None, minhash_batch_size: object = None, memory_per_sample: object = None, actor_memory: object = None, task_memory: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps the first row of each group of texts that share most of their shingles.

    Texts with a band of their MinHashes in common are duplicates if the whole hashes put their Jaccard
    similarity at the threshold or above. Rows go on when the input ends. The reject of a duplicate
    names the row that was kept.

    Also named `ray_bts_minhash_deduplicator`.

    Args:
        tokenization: What a text is divided into: words at spaces, the stretches between punctuation,
            or characters.
        window_size: The tokens in a shingle. A text with fewer is one shingle.
        lowercase: Whether texts are compared in lower case.
        ignore_pattern: A regular expression whose matches are left out.
        lang: With `zh`, `space` also divides Chinese into its words.
        num_permutations: The length of a text's hash. More estimate the similarity better.
        jaccard_threshold: The least share of two texts' shingles that both must have.
        num_bands: With `num_rows_per_band`, it replaces the threshold: texts with any band in common
            are then duplicates.
        num_rows_per_band: The permutations in each of `num_bands`.
        tokenizer_model: The model for `sentencepiece`, which Data-Juicer's own operator runs.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: union_find_parallel_num, union_threshold, max_pending_edge_buffer_task,
    num_edge_buffer_task_returns, max_pending_filter_tasks, num_filter_task_returns, merge_batch_size,
    minhash_batch_size, memory_per_sample, actor_memory, task_memory, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def document_simhash_deduplicator(*, tokenization: Literal["space", "punctuation", "character", "sentencepiece"] = 'space', window_size: int = 6, lowercase: bool = True, ignore_pattern: str | None = None, lang: str = 'en', hamming_distance: int = 4, num_blocks: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps the first row of each group of texts with nearly the same 64-bit SimHash.

    Rows go on when the input ends. The reject of a duplicate names the row that was kept.

    Args:
        tokenization: What a text is divided into: words at spaces, the stretches between punctuation,
            or characters.
        window_size: The tokens in a shingle. A text with fewer is one shingle.
        lowercase: Whether texts are compared in lower case.
        ignore_pattern: A regular expression whose matches are left out.
        lang: With `zh`, `space` also divides Chinese into its words.
        hamming_distance: The most bits in which the hashes of duplicates differ.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: num_blocks, batch_size, batch_mode, cpu_required, gpu_required,
    mem_required, turbo, video_backend.
    """

class file:
    @staticmethod
    def BinaryFile(input_file: str | PathLike[str], auto_open: object = None) -> Operator:
        """Gives a whole file as bytes.

        Also named `BinaryFile`.

        Args:
            input_file: The file.

        Accepted, without effect: auto_open.
        """

def fix_unicode_mapper(*, normalization: str = 'NFC', text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Repairs broken Unicode, with the result of ftfy's `fix_text`.

    It undoes mojibake such as `cafÃ©` and HTML entities outside HTML; straightens quotes; replaces
    ligatures, full-width forms and other line ends; and removes control characters and terminal
    colours.

    Args:
        normalization: The normal form of the result: `NFC`, `NFKC`, `NFD` or `NFKD`.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def flagged_words_filter(*, lang: str = 'en', tokenization: bool = False, use_words_aug: bool = False, words_aug_group_sizes: Sequence[object] = [2], words_aug_join_char: str = '', flagged_words_dir: str | PathLike[str] | None = None, min_ratio: float = 0.0, max_ratio: float = 0.045, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by their share of flagged words.

    Statistic `flagged_words_ratio`. Words are looked up in lower case; `lang: all` takes the lists of
    all languages.

    Args:
        lang: With `zh`, Chinese is segmented into words. Other text is always split at spaces, tabs and
            newlines.
        tokenization: Count the pieces of Data-Juicer's SentencePiece model instead. That needs the
            `datajuicer` extra.
        use_words_aug: Also look up, and count, groups of neighbouring words.
        words_aug_group_sizes: The numbers of words in those groups.
        words_aug_join_char: What stands between the words of a group.
        flagged_words_dir: A folder of JSON files with `flagged_words` in their names, each a map from
            `lang` to a list of words. By default Data-Juicer's cache of assets.
        min_ratio: The lowest ratio to keep.
        max_ratio: The highest ratio to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

class gestata:
    class dbops:
        @staticmethod
        def exists(_id: object, db: object, **kwargs: object) -> Operator:
            """Whether a database has a record with this key.

            Also named `database.exists`, `database.dbops.exists`.

            Args:
                _id: The key.
                db: The client.
                **kwargs: Options that win over the client's, such as `table` or `key_col`.
            """

        @staticmethod
        def scroll(db: object, **kwargs: object) -> Operator:
            """Gives the records of a table, an index, a collection or a bucket, for the loader `Function`.

            Also named `database.scroll`, `database.dbops.scroll`.

            Args:
                db: The client.
                **kwargs: Options that win over the client's, such as `table`, `where` or `query`.
            """

        @staticmethod
        def upsert(row: object, db: object, **kwargs: object) -> Operator:
            """For `Map`: writes a record, or a list of them, as `DatabaseWriter` does.

            Also named `database.upsert`, `database.dbops.upsert`.

            Args:
                row: The record or the list.
                db: The client.
                **kwargs: Options that win over the client's, such as `table` or `write_mode`.
            """

    class embedding:
        @staticmethod
        def text_v2(text: object, api_base: str, model_name: str = 'bge-large-en-v1.5', api_key: str | None = None, batch_size: int = 32, **kwargs: object) -> Operator:
            """The embedding of a text, from an OpenAI-compatible server. `Map` sends many texts in a request.

            Args:
                text: The text.
                api_base: The address of the server's `/embeddings`.
                model_name: The model's name on the server.
                api_key: The server's key.
                batch_size: The most texts in a request.
                **kwargs: As for `Embed`.
            """

    class gdelt:
        @staticmethod
        def process_task(row: object, url_key: str = 'url', save_path: str | PathLike[str] | None = None, **kwargs: object) -> Operator:
            """The records that `web.gdelt.Export` gives.

            Args:
                row: An address or a path, or an object with one.
                url_key: The object's field.
                save_path: A folder in which downloads are kept.
                **kwargs: The options of downloads in docs/web.md.
            """

    class llm:
        @staticmethod
        def invoke_v2(data: object, api_base: str, local_api: object = None, prompt: str | None = None, variables: str | Iterable[str] = 'data', model: str = 'Qwen2.5-32B-Instruct', api_key: str | None = None, stream: object = None, remove_think: bool = False, extra_args: Mapping[typing.Any, object] | None = None, **kwargs: object) -> Operator:
            """The reply of an OpenAI-compatible server, as `model.LLM` gets it.

            Args:
                data: A text, or an object with the `variables`.
                api_base: The server's address, such as `http://localhost:8000/v1`.
                prompt: The message, with `{name}` for each of the `variables`. By default the text itself.
                variables: The object's fields in the prompt. A text takes the place of the first.
                model: The model's name on the server.
                api_key: The server's key.
                remove_think: Whether to leave out a reply's reasoning, up to `</think>`.
                extra_args: Further fields of the request.
                **kwargs: As for `model.LLM`.

            Accepted, without effect: local_api, stream.
            """

    class polls:
        @staticmethod
        def T(row: object, label: str = 'economist', poll_key: str = 'national') -> Operator:
            """The poll that `web.polls.PollData` makes of a group.

            Args:
                row: The group.
                label: The start of its `_id`.
                poll_key: The key of the results.
            """

    class wikipedia:
        @staticmethod
        def get_abstract(text: object) -> Operator:
            """What precedes the first blank line of a text, or all of it.

            Args:
                text: The text.
            """

        @staticmethod
        def to_html(markup: object) -> Operator:
            """Wiki markup as HTML, as `wikipedia.ToHTML` has it.

            Args:
                markup: The markup.
            """

def image_aesthetics_filter(*, hf_scorer_model: str | PathLike[str] = 'shunk031/aesthetics-predictor-v2-sac-logos-ava1-l14-linearMSE', min_score: float = 0.5, max_score: float = 1.0, score_scale: float | None = None, precision: Literal["fast", "float32"] = 'fast', trust_remote_code: object = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps images that an aesthetics predictor rates well.

    Statistic `image_aesthetics_scores`.

    Args:
        hf_scorer_model: A CLIP model with an aesthetics head: a hub id or a folder.
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        score_scale: Divides the model's output. By default 10 if the model's name has `aesthetics-
            predictor` in it, else 1.
        precision: `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near
            its bound.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: trust_remote_code, batch_size, batch_mode, cpu_required, gpu_required,
    mem_required, turbo, video_backend.
    """

def image_aspect_ratio_filter(*, min_ratio: float = 0.333, max_ratio: float = 3.0, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps images by how wide they are for their height.

    Statistic `aspect_ratios`: width over height, after EXIF rotation.

    Args:
        min_ratio: Lowest ratio to keep.
        max_ratio: Highest ratio to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def image_deduplicator(*, method: Literal["phash", "dhash", "whash", "ahash"] = 'phash', consider_text: bool = False, lowercase: bool = False, ignore_non_character: bool = False, backend: object = None, redis_address: object = None, dedup_set_num: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps the first of the rows whose images have the same perceptual hashes.

    Images are hashed as they are shown, after EXIF rotation. A row without any is kept. The reject of a
    duplicate names the row that was kept.

    Also named `ray_image_deduplicator`.

    Args:
        method: The hash: from the cosine transform, differences between neighbours, wavelets, or the
            average.
        consider_text: Whether duplicates must also have the same text.
        lowercase: Whether texts are compared in lower case.
        ignore_non_character: Whether texts are compared without their spaces, digits and ASCII
            punctuation.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: backend, redis_address, dedup_set_num, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def image_nsfw_filter(*, hf_nsfw_model: str | PathLike[str] = 'Falconsai/nsfw_image_detection', min_score: float = 0.0, max_score: float = 0.5, precision: Literal["fast", "float32"] = 'fast', trust_remote_code: object = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps images that a classifier finds safe.

    Statistic `image_nsfw_score`: the probability of the class named `nsfw`, or else of the second
    class.

    Args:
        hf_nsfw_model: A ViT classifier: a hub id or a folder.
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        precision: `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near
            its bound.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: trust_remote_code, batch_size, batch_mode, cpu_required, gpu_required,
    mem_required, turbo, video_backend.
    """

def image_shape_filter(*, min_width: int = 1, max_width: int | None = None, min_height: int = 1, max_height: int | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps images by their size in pixels.

    Statistics `image_width` and `image_height`: as shown, after EXIF rotation.

    Args:
        min_width: Narrowest image to keep.
        max_width: Widest image to keep.
        min_height: Lowest image to keep.
        max_height: Tallest image to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def image_size_filter(*, min_size: str = '0', max_size: str = '1TB', any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps images by the size of their files.

    Statistic `image_sizes`, in bytes.

    Args:
        min_size: Smallest file to keep, such as `20KB`, where a KB is 1024 bytes.
        max_size: Largest file to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def image_text_similarity_filter(*, hf_clip: str | PathLike[str] = 'openai/clip-vit-base-patch32', min_score: float = 0.1, max_score: float = 1.0, horizontal_flip: bool = False, vertical_flip: bool = False, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: bool = False, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps images that fit the row's text.

    Statistic `image_text_similarity`: the model's logit over 100, which for CLIP is the cosine. For
    SigLIP, 0 stands for even odds, and `min_score` must be lower than its default. A text with a
    special token for each image gives a score for each of its chunks, whose images count as the frames
    of a clip; any other is compared with each image.

    Args:
        hf_clip: A CLIP or SigLIP model: a hub id or a folder.
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        horizontal_flip: Mirror the images left to right.
        vertical_flip: Mirror the images top to bottom.
        reduce_mode: How the frames' scores make the clip's.
        precision: `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near
            its bound.
        trust_remote_code: Let PyTorch run code that comes with a model that is not built natively.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

class matcher:
    @staticmethod
    def JsonPathMatch(pattern: str) -> Operator:
        """Keeps the records in which a JSONPath finds something, even a null.

        Also named `matcher.base.JsonPathMatch`.

        Args:
            pattern: A path as `jsonpath2` reads it, such as `$.items[*][?(@.price > 10 and @.kind =
                "book")]`. A test in `[?(…)]` is of the value itself, not of its elements. Only numbers have
                an order, and `or` binds more tightly than `and`. At most 200 parts.
        """

    @staticmethod
    def SimpleMatch(reference: Mapping[typing.Any, object] | None = None, **kwargs: object) -> Operator:
        """Keeps the records in which fields have given values.

        Also named `matcher.base.SimpleMatch`.

        Args:
            reference: A map from fields to their values. Dots lead into nested objects.
            **kwargs: More of them, as `field=value`.
        """

    @staticmethod
    def WikidataMatch(reference: Mapping[typing.Any, object] | None = None, **rules: object) -> Operator:
        """Keeps the raw entities that meet every rule.

        `P31=['Q5']` needs a claim of that property which points at a listed item. `True` needs any claim of
        it, and `False` none.

        Also named `WikidataMatch`, `matcher.wikidata.WikidataMatch`.

        Args:
            reference: Rules as a map.
            **rules: Rules by name.
        """

    @staticmethod
    def WikidataMatchNew(reference: Mapping[typing.Any, object] | None = None, **rules: object) -> Operator:
        """As `matcher.WikidataMatch`, after `wikidata.SimplifyProps`.

        Also named `WikidataMatchNew`, `matcher.wikidata.WikidataMatchNew`.

        Args:
            reference: Rules as a map.
            **rules: Rules by name.
        """

def maximum_line_length_filter(*, min_len: int = 10, max_len: int | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by their longest line.

    Statistic `max_line_length`. Lines end where Python's `splitlines` ends them.

    Args:
        min_len: The least to keep, in characters.
        max_len: The most to keep, in characters.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

class model:
    @staticmethod
    def LLM(api_base: str, key: object = None, api_key: str | None = None, proxy: str | None = None, ignore_errors: object = None, model: str | None = None, prompt: str | None = None, target_key: str = '_llm', stream: object = None, system_prompt: str | None = None, schema: Mapping[typing.Any, object] | None = None, remove_think: bool = False, **kwargs: object) -> Operator:
        """Asks an OpenAI-compatible server about each record, many at once and in order.

        A record whose field is empty passes as it is. So does one whose call fails, which is also listed as
        failed.

        Also named `LLM`, `model.base.LLM`.

        Args:
            api_base: The server's address, such as `http://localhost:8000/v1`.
            key: The field that the model is given, or a list of them. By default the record, which the
                reply then replaces.
            api_key: The server's key.
            proxy: An HTTP proxy; by default the environment's.
            model: The model's name on the server.
            prompt: The message, with `{data}` for the field, or `{name}` for each of a list. By default the
                field itself.
            target_key: The field for the reply. With None the reply replaces the record.
            system_prompt: The system message.
            schema: A JSON Schema. The server is asked to follow it, and the reply is parsed and checked
                against it.
            remove_think: Whether to leave out a reply's reasoning, up to `</think>`.
            **kwargs: `concurrency`, `timeout`, `retries`, `requests_per_minute` and `remember`, as in
                docs/llm.md. Any other, such as `temperature` or `max_tokens`, goes in the request.

        Accepted, without effect: ignore_errors, stream.
        """

    class embed:
        @staticmethod
        def Local(api_base: str, key: str, target_key: str = '_embed', **kwargs: object) -> Operator:
            """Posts `{"text": …}` to a service of your own, and adds its whole reply.

            Args:
                api_base: The service's whole address.
                key: The field with the text.
                target_key: The field for the reply.
                **kwargs: As for `Embed`.
            """

class parquet:
    @staticmethod
    def Parquet(input_file: str | PathLike[str]) -> Operator:
        """Gives each row of a Parquet file as an object. Dates, times and decimals read as text.

        Also named `Parquet`.

        Args:
            input_file: The file.
        """

class pdf:
    @staticmethod
    def PDF(*args: object, **kwargs: object) -> Operator:
        """Not supported. List documents with `Directory`, and read them with a Python function.

        Also named `doc.Doc`, `doc.Docx`, `Docx`, `pptx.PPT`, `pptx.PPTX`, `eml.EML`, `msg.MSG`, `pst.PST`,
        `pst.OST`, `html.HTML`.

        Accepted, without effect: *args, **kwargs.
        """

def punctuation_normalization_mapper(*, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Turns Chinese and typographic punctuation into ASCII.

    As in Data-Juicer, the full-width digit `１` becomes a quotation mark, unless `fix_unicode_mapper`
    comes first.

    Args:
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def random_selector(*, select_ratio: float | None = None, select_num: int | None = None, seed: int = 42, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps a random sample of the rows, in random order.

    The same rows and seed give the same sample. If all rows are wanted, they keep their order, and none
    is repeated.

    Args:
        select_ratio: The share of the rows to keep, rounded down.
        select_num: The most rows to keep.
        seed: Another seed gives another sample.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def range_specified_field_selector(*, field_key: str = '', lower_percentile: float | None = None, upper_percentile: float | None = None, lower_rank: int | None = None, upper_rank: int | None = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps the rows between two ranks, counted from the smallest value of a field. They come out largest
    first.

    It needs a bound on each side. Of a percentile and a rank, the tighter holds. Rows without a value
    rank lowest.

    Args:
        field_key: The field, or a path with dots such as `__dj__stats__.text_len`. A list counts as its
            mean.
        lower_percentile: The share of the rows that is left out at the bottom, from 0 to 1.
        upper_percentile: The share of the rows above which all are left out, from 0 to 1.
        lower_rank: The number of rows that are left out at the bottom.
        upper_rank: The number of rows above which all are left out.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def special_characters_filter(*, min_ratio: float = 0.0, max_ratio: float = 0.25, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by their share of special characters.

    Statistic `special_char_ratio`. Spaces, digits, punctuation, emoji and Data-Juicer's list of other
    signs count.

    Args:
        min_ratio: The lowest ratio to keep.
        max_ratio: The highest ratio to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def stopwords_filter(*, lang: str = 'en', tokenization: bool = False, use_words_aug: bool = False, words_aug_group_sizes: Sequence[object] = [2], words_aug_join_char: str = '', stopwords_dir: str | PathLike[str] | None = None, min_ratio: float = 0.3, max_ratio: float = 1.0, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by their share of stop words, of which prose has many.

    Statistic `stopwords_ratio`. Words are looked up in lower case; `lang: all` takes the lists of all
    languages.

    Args:
        lang: With `zh`, Chinese is segmented into words. Other text is always split at spaces, tabs and
            newlines.
        tokenization: Count the pieces of Data-Juicer's SentencePiece model instead. That needs the
            `datajuicer` extra.
        use_words_aug: Also look up, and count, groups of neighbouring words.
        words_aug_group_sizes: The numbers of words in those groups.
        words_aug_join_char: What stands between the words of a group.
        stopwords_dir: A folder of JSON files with `stopwords` in their names, each a map from `lang` to
            a list of words. By default Data-Juicer's cache of assets.
        min_ratio: The lowest ratio to keep.
        max_ratio: The highest ratio to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def text_length_filter(*, min_len: int = 10, max_len: int | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by their length.

    Statistic `text_len`: the number of code points.

    Args:
        min_len: The least to keep, in characters.
        max_len: The most to keep, in characters.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def topk_specified_field_selector(*, field_key: str = '', top_ratio: float | None = None, topk: int | None = None, reverse: bool = True, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps the rows with the largest or the smallest values of a field, in that order.

    Of equal values, the earlier row comes first. Rows without a value come last.

    Args:
        field_key: The field, or a path with dots such as `__dj__stats__.text_len`. A list at the end of
            a path counts as its mean.
        top_ratio: The share of the rows to keep, rounded down.
        topk: The most rows to keep.
        reverse: Whether the largest values are kept, and not the smallest.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def train_validation_split_mapper(*, validation_ratio: float = 0.1, source_key: str | None = None, split_field: str = 'split', seed: int = 0, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Marks each row `train` or `validation`, so that rows from one source are on the same side.

    The source is the video that a clip was cut from, or else the row's first video, image or sound, or
    else the input row. The side follows from a hash of it, so it stays the same when the dataset grows.
    A recipe's WebDataset has shards for each side.

    Args:
        validation_ratio: The share of the sources that is for validation, on average.
        source_key: A column that names the source, such as a channel. A row without it fails.
        split_field: The column for the side.
        seed: Another number gives another split.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

class util:
    class dates:
        @staticmethod
        def current_date(fmt: str = '%Y-%m-%d') -> Operator:
            """Today's date in the local time zone, as text.

            Args:
                fmt: A `strftime` format, without `%Z` or `%f`.
            """

        @staticmethod
        def current_time(fmt: str = '%Y-%m-%d %H:%M:%S') -> Operator:
            """The current time in the local time zone, as text.

            Args:
                fmt: A `strftime` format, without `%Z` or `%f`.
            """

        @staticmethod
        def current_ts(millis: bool = False) -> Operator:
            """The current time, counted from 1970.

            Args:
                millis: Counts milliseconds, not seconds.
            """

        @staticmethod
        def date2ts(dt: object, fmt: str = '%Y-%m-%d', millis: bool = False) -> Operator:
            """Reads a date, and counts the time from 1970 to it. Without `%z` it is in UTC.

            Args:
                dt: The date, as text.
                fmt: A `strftime` format, without `%Z` or `%f`.
                millis: Counts milliseconds, not seconds.
            """

        @staticmethod
        def millis2datetime(ts: object, fmt: str = '%Y-%m-%d %H:%M:%S') -> Operator:
            """Milliseconds from 1970 as text, in the local time zone.

            Args:
                ts: The milliseconds.
                fmt: A `strftime` format, without `%Z` or `%f`.
            """

        @staticmethod
        def ts2datetime(ts: object, fmt: str = '%Y-%m-%d %H:%M:%S') -> Operator:
            """Seconds from 1970 as text, in the local time zone. Null gives empty text.

            Args:
                ts: The seconds.
                fmt: A `strftime` format, without `%Z` or `%f`.
            """

    class dicts:
        @staticmethod
        def from_csv(file: str | PathLike[str], key_col: int = 0, val_col: int = 1, sep: str | None = ',', encoding: str = 'utf8') -> Operator:
            """A dict from one column of a CSV file to another.

            The first row counts like any other, lines of one cell are passed over, and the last row with a key
            wins. The file is read when the dict is first used. What does not fit in memory goes to disk.

            Args:
                file: The file.
                key_col: The column of the keys, from 0. A negative one counts from the end.
                val_col: The column of the values.
                sep: What parts the cells.
                encoding: The file's encoding.
            """

        @staticmethod
        def from_json(file: str | PathLike[str], key_key: str = 'id', val_key: str = 'name', encoding: str = 'utf8') -> Operator:
            """A dict from one field of a JSONL file to another.

            Records without both fields are passed over, and the last record with a key wins. The file is read
            when the dict is first used. What does not fit in memory goes to disk.

            Args:
                file: The file.
                key_key: The field of the keys.
                val_key: The field of the values.
                encoding: The file's encoding.
            """

    class files:
        @staticmethod
        def basename(filename: object) -> Operator:
            """What follows the last slash of a path.

            Args:
                filename: The path.
            """

        @staticmethod
        def content(filename: object) -> Operator:
            """The bytes of a file of up to 1 GiB.

            Args:
                filename: Its path.
            """

        @staticmethod
        def dirname(filename: object) -> Operator:
            """What comes before the last slash of a path.

            Args:
                filename: The path.
            """

        @staticmethod
        def exists(filename: object) -> Operator:
            """Whether a file or a folder exists.

            Args:
                filename: Its path.
            """

        @staticmethod
        def filesize(filename: object) -> Operator:
            """The size of a file, in bytes.

            Args:
                filename: Its path.
            """

        @staticmethod
        def json(filename: object, encoding: str = 'utf8') -> Operator:
            """The value in a JSON file of up to 1 GiB.

            Args:
                filename: Its path.
                encoding: Its encoding, such as 'gbk'.
            """

        @staticmethod
        def mkdirs(path: object) -> Operator:
            """Makes a folder and those above it, and gives its path back.

            Args:
                path: The path.
            """

        @staticmethod
        def text(filename: object, encoding: str = 'utf8') -> Operator:
            """The text of a file of up to 1 GiB. Every kind of line end becomes a line feed.

            Args:
                filename: Its path.
                encoding: Its encoding, such as 'gbk'.
            """

    class http:
        @staticmethod
        def content(url: object, method: str = 'get', **kwargs: object) -> Operator:
            """The bytes at a web address.

            Args:
                url: The address.
                method: The HTTP method.
                **kwargs: The options of downloads in docs/web.md, such as `headers`, `timeout` and
                    `allow_private`.
            """

        @staticmethod
        def download(url: object, filename: object, save_path: str | PathLike[str] | None = None, **kwargs: object) -> Operator:
            """Saves what is at a web address in a file, which appears whole, and gives true.

            Args:
                url: The address.
                filename: The file, which must lie in `save_path`.
                save_path: The folder; by default the current one.
                **kwargs: The options of downloads in docs/web.md.
            """

        @staticmethod
        def image(url: object, min_size: int = 2048, min_width: int = 10, min_height: int = 10, max_width: int = 2000, min_ratio: float = 0.4, **kwargs: object) -> Operator:
            """The bytes of the image at a web address, or null if it is outside the bounds.

            Args:
                url: The address.
                min_size: The fewest bytes.
                min_width: The least width.
                min_height: The least height.
                max_width: It must be narrower than this.
                min_ratio: The least height for a width of 1.
                **kwargs: The options of downloads in docs/web.md.
            """

        @staticmethod
        def json(url: object, method: str = 'get', **kwargs: object) -> Operator:
            """The JSON value at a web address.

            Args:
                url: The address.
                method: The HTTP method.
                **kwargs: The options of downloads in docs/web.md, such as `headers`, `timeout` and
                    `allow_private`.
            """

        @staticmethod
        def text(url: object, method: str = 'get', **kwargs: object) -> Operator:
            """The text at a web address, in the encoding that the reply or the page names, or else UTF-8.

            Args:
                url: The address.
                method: The HTTP method.
                **kwargs: The options of downloads in docs/web.md, such as `headers`, `timeout` and
                    `allow_private`.
            """

    class jsons:
        @staticmethod
        def from_json(val: object) -> Operator:
            """Reads JSON text.

            Args:
                val: The text, or its bytes.
            """

        @staticmethod
        def to_json(val: object, **kwargs: object) -> Operator:
            """Writes a value as JSON text, with all but ASCII escaped.

            Args:
                val: The value.
                **kwargs: `ensure_ascii`, `indent`, `sort_keys`, `separators` and `allow_nan`, as in Python's
                    `json.dumps`.
            """

    class langs:
        @staticmethod
        def zh_simple(s: object) -> Operator:
            """Turns traditional Chinese characters into simplified ones, one by one.

            Args:
                s: The text.
            """

    class parser:
        @staticmethod
        def tag_split(text: object) -> Operator:
            """Splits a model's answer such as `tags: a; b` into a list of tags, at `;`, `；` and `。`.

            Args:
                text: The text. What comes before a colon is left out.
            """

    class sets:
        @staticmethod
        def from_csv(file: str | PathLike[str], key_col: int = 0, encoding: str = 'utf8', sep: str | None = ',', missing_ok: bool = False) -> Operator:
            """A set of the texts in one column of a CSV file.

            The first row counts like any other. Lines of one cell are passed over, unless the file has no
            others. The file is read when the set is first used. What does not fit in memory goes to disk.

            Args:
                file: The file.
                key_col: The column, from 0. A negative one counts from the end.
                encoding: The file's encoding.
                sep: What parts the cells.
                missing_ok: Whether a file that does not exist gives an empty set.
            """

        @staticmethod
        def from_json(file: str | PathLike[str], key_key: str = 'id', encoding: str = 'utf8', missing_ok: bool = False) -> Operator:
            """A set of the values of one field in a JSONL file.

            Records without the field are passed over. The file is read when the set is first used. What does
            not fit in memory goes to disk.

            Args:
                file: The file.
                key_key: The field.
                encoding: The file's encoding.
                missing_ok: Whether a file that does not exist gives an empty set.
            """

        @staticmethod
        def from_text(file: str | PathLike[str], encoding: str = 'utf8', missing_ok: bool = False) -> Operator:
            """A set of the lines of a text file, without the space around them.

            The file is read when the set is first used. What does not fit in memory goes to disk.

            Args:
                file: The file.
                encoding: Its encoding.
                missing_ok: Whether a file that does not exist gives an empty set.
            """

    class split:
        @staticmethod
        def simple(content: object, max_length: int = 100, **kwargs: object) -> Operator:
            """Splits Chinese text into a list of parts, after `。？！；` or a line feed.

            Args:
                content: The text.
                max_length: A part ends at the first such mark that makes it at least this long.

            Accepted, without effect: **kwargs.
            """

    class strings:
        @staticmethod
        def f(method: str) -> Operator:
            """Gives a function that converts text.

            Args:
                method: 'lower', 'upper', 'strip', 'int', 'float', or 'toDate', which is `util.dates.date2ts`.
            """

        @staticmethod
        def format(val: object, *args: object, **kwargs: object) -> Operator:
            """Fills a template as Python's `str.format` does.

            Args:
                val: The template.
                **kwargs: What fills it, as `name=value`.

            Accepted, without effect: *args.
            """

    class urls:
        @staticmethod
        def host_from_url(url: object, with_proto: bool = True) -> Operator:
            """The part of a web address before its path.

            Args:
                url: The address.
                with_proto: Starts with `https://` if the address does, and otherwise with `http://`.
            """

        @staticmethod
        def path_from_url(url: object, result: str = 'all') -> Operator:
            """The path of a web address, with its query.

            Args:
                url: The address.
                result: 'all' of it, or only its 'first' or 'last' part.
            """

def video_aesthetics_filter(*, hf_scorer_model: str | PathLike[str] = 'shunk031/aesthetics-predictor-v2-sac-logos-ava1-l14-linearMSE', min_score: float = 0.4, max_score: float = 1.0, score_scale: float | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 3, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: bool = False, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips that an aesthetics predictor rates well.

    Statistic `video_frames_aesthetics_score`.

    Args:
        hf_scorer_model: A CLIP model with an aesthetics head: a hub id or a folder.
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        score_scale: Divides the model's output. By default 10 if the model's name has `aesthetics-
            predictor` in it, else 1.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        reduce_mode: How the frames' scores make the clip's.
        precision: `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near
            its bound.
        trust_remote_code: Let PyTorch run code that comes with a model that is not built natively.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_aspect_ratio_filter(*, min_ratio: str = '9/21', max_ratio: str = '21/9', any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips by their shape.

    Statistic `video_aspect_ratios`: the width in pixels over the height, as shown, after rotation.

    Args:
        min_ratio: The lowest ratio of width to height, such as `9/16`, `"9:16"` or `0.5`.
        max_ratio: The highest ratio of width to height.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_black_border_filter(*, min_ratio: float = 0.0, max_ratio: float = 0.1, black_level: int = 12, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 9, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips by how much of the frame their black bars take.

    Statistic `video_black_border_ratio`: that share. A bar is black in every sampled frame and ends in
    a straight edge, so a night sky is none. `video_crop_black_borders_mapper` crops bars off.

    Args:
        min_ratio: Lowest share to keep.
        max_ratio: Highest share to keep.
        black_level: The brightest grey that a bar may have, from 0 to 255.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_black_filter(*, min_ratio: float = 0.0, max_ratio: float = 0.5, black_level: int = 25, pixel_ratio: float = 0.98, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 9, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Drops clips that are mostly black.

    Statistic `video_black_ratio`: the share of the sampled frames that are black.

    Args:
        min_ratio: Lowest share to keep.
        max_ratio: Highest share to keep.
        black_level: The brightest grey that counts as black, from 0 to 255.
        pixel_ratio: A frame is black if this share of its pixels is.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_blur_filter(*, min_score: float = 0.0, max_score: float = 0.85, size: int = 360, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 9, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Drops clips that are out of focus or smeared.

    Statistic `video_blur_score`, from 0 for sharp to 1: how little the frames lose when they are
    smoothed. It is the median over the sampled frames that show anything, and 1 if none does.

    Args:
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        size: Frames are first reduced to this short side, so that large and small videos are judged
            alike.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_captioning_from_frames_mapper(*, hf_img2seq: str | PathLike[str] = 'Salesforce/blip2-opt-2.7b', prompt: str | None = None, prompt_key: str | None = None, caption_field: str = 'caption', text_update_strategy: Literal["rewrite", "keep_origin"] | None = None, caption_num: int = 1, keep_candidate_mode: Literal["random_any", "similar_one_simhash", "all"] = 'random_any', keep_original_sample: bool | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, max_frames: int = 16, horizontal_flip: bool = False, vertical_flip: bool = False, sampling_params: Mapping[typing.Any, object] | None = None, trust_remote_code: bool = False, legacy_split_by_text_token: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Captions each sampled frame of a clip with an image captioner, and joins the captions with `. `.

    SmolVLM2 runs natively on the CPU. Any other model, such as BLIP-2, BLIP or a chat model, needs the
    PyTorch extra. Chat models take the likeliest words; others draw up to 128 tokens at random, seeded
    from the row's id.

    Args:
        hf_img2seq: An image-to-text model: a hub id or a folder.
        prompt: What to ask the model.
        prompt_key: A column with a prompt for each row. Where it is filled, it wins over `prompt`.
        caption_field: The column for the caption.
        text_update_strategy: `rewrite` puts the caption in the text column too, `keep_origin` never
            does. By default it fills an empty text.
        caption_num: How many captions to write for a clip.
        keep_candidate_mode: Of several captions keep any one, the one most like the row's text, or a
            row for each.
        keep_original_sample: Keep the row without its caption too. By default only after a splitter
            with `explode: false`.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        max_frames: The most frames to show the model; more are thinned evenly.
        horizontal_flip: Mirror the frames left to right.
        vertical_flip: Mirror the frames top to bottom.
        sampling_params: How words are chosen: `max_new_tokens`, `do_sample`, `temperature`, `top_p`,
            `top_k`, `repetition_penalty`.
        trust_remote_code: Let PyTorch run code that comes with the model.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, batch_size, batch_mode, cpu_required,
    gpu_required, mem_required, turbo, video_backend.
    """

def video_captioning_from_video_mapper(*, hf_video_blip: str | PathLike[str] = 'kpyu/video-blip-opt-2.7b-ego4d', prompt: str | None = None, prompt_key: str | None = None, caption_field: str = 'caption', text_update_strategy: Literal["rewrite", "keep_origin"] | None = None, caption_num: int = 1, keep_candidate_mode: Literal["random_any", "similar_one_simhash", "all"] = 'random_any', keep_original_sample: bool | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, max_frames: int = 16, horizontal_flip: bool = False, vertical_flip: bool = False, sampling_params: Mapping[typing.Any, object] | None = None, trust_remote_code: bool = False, legacy_split_by_text_token: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Captions clips with VideoBLIP. Needs the PyTorch extra.

    Words are drawn at random, seeded from the row's id: 4 beams, temperature 0.7, top-p 0.9, repetition
    penalty 1.5 and up to 128 tokens.

    Args:
        hf_video_blip: A VideoBLIP model: a hub id or a folder.
        prompt: What to ask the model.
        prompt_key: A column with a prompt for each row. Where it is filled, it wins over `prompt`.
        caption_field: The column for the caption.
        text_update_strategy: `rewrite` puts the caption in the text column too, `keep_origin` never
            does. By default it fills an empty text.
        caption_num: How many captions to write for a clip.
        keep_candidate_mode: Of several captions keep any one, the one most like the row's text, or a
            row for each.
        keep_original_sample: Keep the row without its caption too. By default only after a splitter
            with `explode: false`.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        max_frames: The most frames to show the model; more are thinned evenly.
        horizontal_flip: Mirror the frames left to right.
        vertical_flip: Mirror the frames top to bottom.
        sampling_params: How words are chosen: `max_new_tokens`, `do_sample`, `temperature`, `top_p`,
            `top_k`, `repetition_penalty`.
        trust_remote_code: Let PyTorch run code that comes with the model.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, batch_size, batch_mode, cpu_required,
    gpu_required, mem_required, turbo, video_backend.
    """

def video_captioning_from_vlm_mapper(*, hf_model: str | PathLike[str] = 'Qwen/Qwen3-VL-8B-Instruct', system_prompt: str | None = None, precision: Literal["fast", "float32"] = 'fast', api_base: str | None = None, api_key: str | None = None, concurrency: int = 16, timeout: float = 300.0, retries: int = 6, model_params: Mapping[typing.Any, object] | None = None, enable_vllm: object = None, prompt: str | None = None, prompt_key: str | None = None, caption_field: str = 'caption', text_update_strategy: Literal["rewrite", "keep_origin"] | None = None, caption_num: int = 1, keep_candidate_mode: Literal["random_any", "similar_one_simhash", "all"] = 'random_any', keep_original_sample: bool | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, max_frames: int = 16, horizontal_flip: bool = False, vertical_flip: bool = False, sampling_params: Mapping[typing.Any, object] | None = None, trust_remote_code: bool = False, legacy_split_by_text_token: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Captions clips with a vision-language model.

    With `api_base`, an OpenAI-compatible server is asked. Otherwise SmolVLM2 runs natively on the CPU,
    and any other model through the PyTorch extra. Decoding is greedy unless `sampling_params` says
    otherwise, and the prompt asks for one sentence.

    Args:
        hf_model: A hub id or a folder; with `api_base`, the server's name for the model.
        system_prompt: The system message.
        precision: For SmolVLM2: `fast` uses 16 bits where the CPU gains by it.
        api_base: The server's address, such as `http://localhost:8000/v1`.
        api_key: The server's key; by default the variable `OPENAI_API_KEY`.
        concurrency: Requests in flight at once.
        timeout: Seconds to wait for a reply.
        retries: Further tries before an outage stops the run.
        model_params: Must be empty.
        prompt: What to ask the model.
        prompt_key: A column with a prompt for each row. Where it is filled, it wins over `prompt`.
        caption_field: The column for the caption.
        text_update_strategy: `rewrite` puts the caption in the text column too, `keep_origin` never
            does. By default it fills an empty text.
        caption_num: How many captions to write for a clip.
        keep_candidate_mode: Of several captions keep any one, the one most like the row's text, or a
            row for each.
        keep_original_sample: Keep the row without its caption too. By default only after a splitter
            with `explode: false`.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        max_frames: The most frames to show the model; more are thinned evenly.
        horizontal_flip: Mirror the frames left to right.
        vertical_flip: Mirror the frames top to bottom.
        sampling_params: How words are chosen: `max_new_tokens`, `do_sample`, `temperature`, `top_p`,
            `top_k`, `repetition_penalty`.
        trust_remote_code: Let PyTorch run code that comes with the model.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: enable_vllm, legacy_split_by_text_token, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_crop_black_borders_mapper(*, black_level: int = 12, min_ratio: float = 0.02, frame_num: int = 9, save_dir: str | PathLike[str] | None = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Crops black bars off clips, as `video_black_border_filter` finds them.

    Later steps see the cropped picture, and the export encodes the clip. One without bars stays as it
    is.

    Args:
        black_level: The brightest grey that a bar may have, from 0 to 255.
        min_ratio: Leave a clip alone if its bars take less than this share of the frame.
        frame_num: How many frames to look at, evenly spread.
        save_dir: The folder for the changed clips; by default an earlier step's, or `<export>.clips`.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_deduplicator(*, consider_text: bool = False, lowercase: bool = False, ignore_non_character: bool = False, backend: object = None, redis_address: object = None, dedup_set_num: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps the first of the rows whose videos have the same coded pictures.

    The container, the sound and the file's name do not count. For copies that were encoded again, use
    `video_near_deduplicator`. A row without a video is kept. The reject of a duplicate names the row
    that was kept.

    Also named `ray_video_deduplicator`.

    Args:
        consider_text: Whether duplicates must also have the same text.
        lowercase: Whether texts are compared in lower case.
        ignore_non_character: Whether texts are compared without their spaces, digits and ASCII
            punctuation.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: backend, redis_address, dedup_set_num, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_duration_filter(*, min_duration: float = 0.0, max_duration: float | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips by their length.

    Statistic `video_duration`: seconds from the start of the first frame to the end of the last.

    Args:
        min_duration: Shortest clip to keep, in seconds.
        max_duration: Longest clip to keep, in seconds.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_embedding_mapper(*, hf_model: str | PathLike[str] = 'google/siglip-base-patch16-224', embedding_field: str = 'video_embedding', per_video: bool = False, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 3, precision: Literal["fast", "float32"] = 'fast', text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Puts each clip's embedding in a column, as a list of numbers of unit length.

    It is the mean of its frames' embeddings, and lies in the same space as the model's texts. Steps on
    one model share its pass over a frame.

    Args:
        hf_model: A SigLIP or CLIP model: a hub id or a folder.
        embedding_field: The column for the embedding.
        per_video: Always give a list with an embedding for each video. Otherwise only rows with several
            videos have one.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        precision: `fast` uses 16 bits where the CPU gains by it.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_extract_frames_mapper(*, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, duration: float = 0.0, frame_field: str = 'video_frames', frame_key: str | None = None, frame_dir: str | PathLike[str] | None = None, output_format: Literal["path", "bytes"] = 'path', legacy_split_by_text_token: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Chooses frames for later steps, and puts a list of them for each video in `frame_field`.

    Damaged frames are left out and counted. Frames are scored as decoded; they become JPEGs only if
    `frame_dir` is given or `export_columns` names them. A column that is already filled is left alone.

    Args:
        frame_sampling_method: Which frames to take.
        frame_num: How many frames to take with `uniform`.
        duration: If above 0, `uniform` takes that many from each stretch of this many seconds.
        frame_field: The column for the frames.
        frame_key: An older name for `frame_field`.
        frame_dir: Export the frames, to this folder.
        output_format: Whether exported frames are paths or contents.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, batch_size, batch_mode, cpu_required,
    gpu_required, mem_required, turbo, video_backend.
    """

def video_ffmpeg_wrapped_mapper(*, filter_name: str | None = None, filter_kwargs: Mapping[typing.Any, object] | None = None, global_args: Sequence[object] | None = None, capture_stderr: object = None, overwrite_output: object = None, save_dir: str | PathLike[str] | None = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Passes clips through one of FFmpeg's video filters.

    A filter that works on each frame alone, such as `scale` or `hflip`, stays with the clip until the
    export encodes it. One that looks at time, such as `fps` or `fade`, is applied at once. The sound is
    kept, except by a filter that moves frames in time, such as `trim`. Filters that could open files or
    addresses do not run natively.

    Args:
        filter_name: The filter; without one, clips stay as they are.
        filter_kwargs: Its options, as `ffmpeg -h filter=NAME` lists them.
        global_args: Arguments of the `ffmpeg` command. Only those that do not change the result, such
            as `-y`, are taken.
        save_dir: The folder for the changed clips; by default an earlier step's, or `<export>.clips`.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: capture_stderr, overwrite_output, batch_size, batch_mode, cpu_required,
    gpu_required, mem_required, turbo, video_backend.
    """

def video_frames_text_similarity_filter(*, hf_clip: str | PathLike[str] = 'openai/clip-vit-base-patch32', min_score: float = 0.1, max_score: float = 1.0, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, horizontal_flip: bool = False, vertical_flip: bool = False, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: bool = False, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips whose frames fit the row's text. With `text_key: caption`, it checks generated captions.

    Statistic `video_frames_text_similarity`: the model's logit over 100, which for CLIP is the cosine.
    For SigLIP, 0 stands for even odds, and `min_score` must be lower than its default. A text with a
    special token for each video gives a score for each of its chunks; any other is compared with each
    video.

    Args:
        hf_clip: A CLIP or SigLIP model: a hub id or a folder.
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        horizontal_flip: Mirror the frames left to right.
        vertical_flip: Mirror the frames top to bottom.
        reduce_mode: How the frames' scores make the clip's.
        precision: `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near
            its bound.
        trust_remote_code: Let PyTorch run code that comes with a model that is not built natively.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_frozen_filter(*, min_ratio: float = 0.0, max_ratio: float = 0.5, noise_level: int = 6, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 9, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Drops clips whose picture stands still, such as slides.

    Statistic `video_frozen_ratio`: the share of the sampled frames that look like the one before, in
    every place. A small thing that moves before a fixed camera is enough to count as a change. One
    frame alone scores 1.

    Args:
        min_ratio: Lowest share to keep.
        max_ratio: Highest share to keep.
        noise_level: The most that a small patch may change, from 0 to 255, by noise and compression
            alone.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_motion_score_filter(*, min_score: float = 0.25, max_score: float | None = None, sampling_fps: float = 2.0, size: int | Sequence[object] = [], max_size: int | None = None, divisible: int = 1, relative: bool = False, frame_field: str | None = None, original_fps: float | None = None, if_output_optical_flow: bool = False, optical_flow_key: str = 'video_optical_flow', pyr_scale: float = 0.5, levels: int = 3, winsize: int = 15, iterations: int = 3, poly_n: int = 5, poly_sigma: float = 1.2, flags: int = 0, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips by how much moves in them.

    Statistic `video_motion_score`: the mean length in pixels of Farneback's optical flow between frames
    0, 1, s, 2s…, where s is the frame rate divided by `sampling_fps`. It grows with the resolution
    unless `size` or `relative` is given. A clip of one frame scores 0.

    Args:
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        sampling_fps: Frames compared each second.
        size: Resize first: the short edge, or the short and long edges.
        max_size: Scale down so that the long edge is at most this.
        divisible: Round both edges down to a multiple of this.
        relative: Divide the score by the frame's diagonal.
        frame_field: Compare the frames in this column. If it has fewer than two, the clip itself is
            measured.
        original_fps: The frame rate of `frame_field`, so that `sampling_fps` applies to it too.
        if_output_optical_flow: Put each pair's flow, as rows of `[dx, dy]`, in `__dj__meta__`.
        optical_flow_key: Its key there.
        pyr_scale: The scale from one level of the pyramid to the next.
        levels: Levels of the pyramid below the full size.
        winsize: The side of the averaging window.
        iterations: Refinements at each level.
        poly_n: The reach of the polynomial fit.
        poly_sigma: The width of the fit's Gaussian.
        flags: 0 for a box window, 256 for a Gaussian one.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_near_deduplicator(*, min_similarity: float = 0.95, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps the first of each group of clips that show the same, at any size, frame rate or encoding.

    Clips of about one length are compared at eight moments, if an index of perceptual hashes brings
    them together. Copies that were cropped, mirrored or trimmed are not found; split into scenes first
    to find shared footage. A row without a video is kept. Rows go on when the input ends. The reject of
    a duplicate names the row that was kept.

    Args:
        min_similarity: How alike the pictures of duplicates are on average, where 1 is the same and 0
            unrelated.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_normalize_mapper(*, width: int | None = None, height: int | None = None, fit: Literal["pad", "crop", "stretch"] = 'pad', crf: float = 22.0, preset: str = 'veryfast', mute: bool = False, save_dir: str | PathLike[str] | None = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Has every clip written in one format, and in one size if that is given.

    The format is MP4 with 8-bit 4:2:0 H.264 in BT.709: upright, progressive, with square pixels, and
    with HDR tone-mapped. Sound is AAC. Frames keep their times. Later steps see the new pictures.

    Args:
        width: The width of every clip; even. Without it and `height`, each keeps its size.
        height: The height of every clip; even.
        fit: What happens to a clip of another shape: it gains black bars, loses its edges, or is
            stretched.
        crf: x264's quality, from 0 (lossless) to 51.
        preset: x264's speed, from `ultrafast` to `placebo`.
        mute: Leave out the sound.
        save_dir: The folder for the changed clips; by default an earlier step's, or `<export>.clips`.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_nsfw_filter(*, hf_nsfw_model: str | PathLike[str] = 'Falconsai/nsfw_image_detection', min_score: float = 0.0, max_score: float = 0.5, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: bool = False, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips that an image classifier finds safe.

    Statistic `video_nsfw_score`: the probability of the class named `nsfw`, or else of the second
    class.

    Args:
        hf_nsfw_model: A ViT classifier: a hub id or a folder.
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        reduce_mode: How the frames' scores make the clip's.
        precision: `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near
            its bound.
        trust_remote_code: Let PyTorch run code that comes with a model that is not built natively.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_prompt_score_filter(*, positive: str | Sequence[object] = [], negative: str | Sequence[object] = [], hf_model: str | PathLike[str] = 'google/siglip-base-patch16-224', min_score: float = 0.5, max_score: float = 1.0, stat_name: str | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 3, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: bool = False, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips whose frames fit the `positive` prompts better than the `negative` ones.

    A frame's score is the probability that the model gives the positive side, each side weighing the
    same. With prompts on one side only, which needs SigLIP, it is the probability that the best prompt
    fits, or for `negative` that it does not. Filters on one model share its pass over a frame.

    Args:
        positive: What to keep.
        negative: What to drop.
        hf_model: A SigLIP or CLIP model: a hub id or a folder.
        min_score: Lowest score to keep.
        max_score: Highest score to keep.
        stat_name: The statistic's name. By default `video_prompt_score`, then `video_prompt_score_2`
            and so on.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        reduce_mode: How the frames' scores make the clip's.
        precision: `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near
            its bound.
        trust_remote_code: Let PyTorch run code that comes with a model that is not built natively.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_resize_aspect_ratio_mapper(*, min_ratio: str = '9/21', max_ratio: str = '21/9', strategy: Literal["decrease", "increase"] = 'increase', save_dir: str | PathLike[str] | None = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Stretches clips whose ratio of width to height lies outside a range.

    Later steps see the new size, and the export encodes the clip.

    Args:
        min_ratio: The lowest ratio of width to height, such as `9/16`, `"9:16"` or `0.5`.
        max_ratio: The highest ratio of width to height.
        strategy: Whether a side is made shorter or the other one longer.
        save_dir: The folder for the changed clips; by default an earlier step's, or `<export>.clips`.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_resize_resolution_mapper(*, min_width: int = 1, max_width: int | None = None, min_height: int = 1, max_height: int | None = None, force_original_aspect_ratio: Literal["disable", "decrease", "increase"] = 'disable', force_divisible_by: int = 2, save_dir: str | PathLike[str] | None = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Resizes clips whose width or height lies outside a range.

    The shape is kept as far as the four bounds allow. Later steps see the new size, and the export
    encodes the clip.

    Args:
        min_width: The least width.
        max_width: The greatest width.
        min_height: The least height.
        max_height: The greatest height.
        force_original_aspect_ratio: Where the bounds would change the shape, keep it by making one side
            smaller or larger than they allow.
        force_divisible_by: With `force_original_aspect_ratio`, make both sides multiples of this even
            number. They are always even.
        save_dir: The folder for the changed clips; by default an earlier step's, or `<export>.clips`.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_resolution_filter(*, min_width: int = 1, max_width: int | None = None, min_height: int = 1, max_height: int | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips by their size in pixels.

    Statistics `video_width` and `video_height`: as shown, after rotation.

    Args:
        min_width: Narrowest clip to keep.
        max_width: Widest clip to keep.
        min_height: Lowest clip to keep.
        max_height: Tallest clip to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_speech_to_text_mapper(*, hf_model: str | PathLike[str] = 'openai/whisper-small', transcript_field: str = 'transcript', language: str | None = None, translate: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Writes down what is said in each clip, with Whisper. It needs the `torch` extra.

    A clip that is silent or has no sound gets an empty text, and a row with several clips a list of
    texts.

    Args:
        hf_model: A Whisper model: a hub id or a folder.
        transcript_field: The column for the text.
        language: The language that is spoken, such as `en` or `zh`. By default the model tells.
        translate: Write English, whatever is spoken.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_split_by_duration_mapper(*, split_duration: float = 10.0, overlap_duration: float = 0.0, min_last_split_duration: float = 0.0, explode: bool = True, keep_original_sample: bool | None = None, save_dir: str | PathLike[str] | None = None, save_field: str | None = None, output_format: Literal["path", "bytes"] = 'path', ffmpeg_extra_args: str = '', legacy_split_by_text_token: object = None, show_progress: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Splits videos into clips of one length. A frame belongs to the clips during which it starts.

    Args:
        split_duration: The length of a clip, in seconds.
        overlap_duration: The seconds that neighbouring clips share.
        min_last_split_duration: A last clip shorter than this is left out, unless it is the whole
            video.
        explode: Give one row per clip. With false, one row lists them all.
        keep_original_sample: Keep the row of the whole video too. By default only when splitting by key
            frame or duration without `explode`.
        save_dir: The folder for the clips; by default `<export>.clips`.
        save_field: Put the clips in this column, and leave the video column as it is.
        output_format: Whether clips are exported as paths or as contents.
        ffmpeg_extra_args: `-an` leaves out the sound. `-c:v libx264`, `-preset` or `-crf` has every
            frame encoded.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, show_progress, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_split_by_key_frame_mapper(*, explode: bool = True, keep_original_sample: bool | None = None, save_dir: str | PathLike[str] | None = None, save_field: str | None = None, output_format: Literal["path", "bytes"] = 'path', ffmpeg_extra_args: str = '', legacy_split_by_text_token: object = None, show_progress: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Splits videos into clips that run from one key frame to the next.

    Args:
        explode: Give one row per clip. With false, one row lists them all.
        keep_original_sample: Keep the row of the whole video too. By default only when splitting by key
            frame or duration without `explode`.
        save_dir: The folder for the clips; by default `<export>.clips`.
        save_field: Put the clips in this column, and leave the video column as it is.
        output_format: Whether clips are exported as paths or as contents.
        ffmpeg_extra_args: `-an` leaves out the sound. `-c:v libx264`, `-preset` or `-crf` has every
            frame encoded.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, show_progress, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_split_by_scene_mapper(*, detector: Literal["ContentDetector", "AdaptiveDetector", "ThresholdDetector"] = 'ContentDetector', threshold: float | None = None, min_scene_len: int = 15, weights: object = None, luma_only: bool | None = None, kernel_size: int | None = None, window_width: int | None = None, min_content_val: float | None = None, fade_bias: float | None = None, add_final_scene: bool | None = None, method: int | None = None, explode: bool = True, keep_original_sample: bool | None = None, save_dir: str | PathLike[str] | None = None, save_field: str | None = None, output_format: Literal["path", "bytes"] = 'path', ffmpeg_extra_args: str = '', legacy_split_by_text_token: object = None, show_progress: object = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Splits videos into one clip per shot, with PySceneDetect's detectors.

    `ContentDetector` cuts where hue, saturation and brightness jump. `AdaptiveDetector` compares that
    jump with the frames around it, which suits fast camera moves. `ThresholdDetector` cuts at fades
    through black.

    Args:
        detector: How cuts are found.
        threshold: By default 27 for Content, 3 for Adaptive and 12 for Threshold.
        min_scene_len: The fewest frames between two cuts.
        weights: Content and Adaptive: the weights of hue, saturation, brightness and edges; by default
            `[1, 1, 1, 0]`.
        luma_only: Content and Adaptive: weigh brightness alone.
        kernel_size: Content and Adaptive: how far edges are thickened; odd, and by default from the
            frame's size.
        window_width: Adaptive: the frames on each side to compare with; by default 2.
        min_content_val: Adaptive: the least jump that can be a cut; by default 15.
        fade_bias: Threshold: moves the cut from the middle of a fade to its start (-1) or end (1).
        add_final_scene: Threshold: cut where a video that ends faded out began to fade.
        method: Threshold: 0 for fades to black, 1 for fades to white.
        explode: Give one row per clip. With false, one row lists them all.
        keep_original_sample: Keep the row of the whole video too. By default only when splitting by key
            frame or duration without `explode`.
        save_dir: The folder for the clips; by default `<export>.clips`.
        save_field: Put the clips in this column, and leave the video column as it is.
        output_format: Whether clips are exported as paths or as contents.
        ffmpeg_extra_args: `-an` leaves out the sound. `-c:v libx264`, `-preset` or `-crf` has every
            frame encoded.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, show_progress, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_trim_fades_mapper(*, max_fade_duration: float = 4.0, save_dir: str | PathLike[str] | None = None, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Trims blank frames, and fades from and to black or white, off both ends of clips.

    A clip's row gets its new start, end and id. A clip that is blank throughout stays as it is, for
    `video_black_filter` to drop.

    Args:
        max_fade_duration: A change that takes more seconds than this is no fade. Blank frames are
            trimmed however long they last.
        save_dir: The folder for the changed clips; by default an earlier step's, or `<export>.clips`.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def video_watermark_filter(*, hf_watermark_model: str | PathLike[str] = 'amrul-hzz/watermark_detector', label: str | None = None, prob_threshold: float = 0.8, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: bool = False, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Drops clips in which an image classifier sees a watermark, or whatever else one of its classes
    stands for.

    Statistic `video_watermark_prob`: the probability of that class. A ViT runs natively, and any other
    architecture through the PyTorch extra.

    Args:
        hf_watermark_model: An image classifier: a hub id or a folder.
        label: The class, by its name or its number from 0; by default the second.
        prob_threshold: Highest probability to keep.
        frame_field: A column of extracted frames, or of image paths or bytes, to use in place of
            sampling.
        frame_sampling_method: Which frames to take from the clip.
        frame_num: How many frames to take with `uniform`, and the most to take from `frame_field`.
        reduce_mode: How the frames' scores make the clip's.
        precision: `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near
            its bound.
        trust_remote_code: Let PyTorch run code that comes with a model that is not built natively.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

class web:
    class gdelt:
        @staticmethod
        def Export(save_path: str | PathLike[str] | None = None, **kwargs: object) -> Operator:
            """Gives the events or mentions in a GDELT file, whose address or path is the record or its `url`.

            The file may be zipped. Its name says whether it holds mentions, and its columns which version it is
            of.

            Args:
                save_path: A folder in which downloads are kept.
                **kwargs: The options of downloads in docs/web.md.
            """

    class image:
        @staticmethod
        def Download(min_width: int = 10, min_height: int = 10, key: str | None = None, target_key: str | None = None, **kwargs: object) -> Operator:
            """Turns the address of an image into its bytes, or into null if it is too small.

            One that cannot be had or decoded also becomes null, and is listed as failed.

            Args:
                min_width: The least width.
                min_height: The least height.
                key: The field with the address; by default the record is one.
                target_key: The field for the bytes; by default `key`.
                **kwargs: The options of downloads in docs/web.md.
            """

    class polls:
        @staticmethod
        def PollData(label: str, poll_key: str = 'national') -> Operator:
            """Turns a `Group` of rows from The Economist's poll tracker into one poll.

            Args:
                label: The start of each `_id`.
                poll_key: The key of the results.
            """

def whitespace_normalization_mapper(*, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Trims a text, and turns tabs and Unicode's other spaces into plain ones.

    Args:
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

class wikidata:
    @staticmethod
    def ChineseSimple(keys: str | Iterable[str] | None = None) -> Operator:
        """Turns traditional Chinese characters into simplified ones, in some fields and in the labels of
        claims.

        Args:
            keys: The fields; by default `labels`, `descriptions` and `abstract`.
        """

    @staticmethod
    def Entity() -> Operator:
        """Gives an entity's number, names, descriptions and aliases. One without labels or descriptions is
        dropped.
        """

    @staticmethod
    def IDNameMap() -> Operator:
        """Gives an entity's `id` and `name`.

        A name is in the first there is of zh-cn, zh-hans, zh-sg, zh-hk, zh-tw, zh-mo and en, or else in any
        language.
        """

    @staticmethod
    def ItemAbstractInject(cache: object, target_key: str = 'abstract', source_key: str = 'sitelinks') -> Operator:
        """Adds the abstract of the page that a simplified entity links to.

        Args:
            cache: For each site, such as `zhwiki`, abstracts by title.
            target_key: The field for the abstract.
            source_key: The field with the link.
        """

    @staticmethod
    def ObjectNameInject(cache: object) -> Operator:
        """Adds `labels` to each simplified claim and qualifier that points at a known entity.

        Args:
            cache: Names by id, as a map or a look-up table.
        """

    @staticmethod
    def Property() -> Operator:
        """Gives a record for each claim of a raw item, and then one for each of its qualifiers.
        """

    @staticmethod
    def PropsFilter(props_set: object = None, props_set_file: str | PathLike[str] | None = None) -> Operator:
        """Keeps an entity's claims of the listed properties.

        Args:
            props_set: The properties, as a set, a list or a look-up table.
            props_set_file: A CSV file with more of them in its first column.
        """

    @staticmethod
    def Relation() -> Operator:
        """Gives the subject, the relation and the object of each claim, after `wikidata.SimplifyProps`.
        """

    @staticmethod
    def Simplify() -> Operator:
        """Keeps one language of an entity's labels, descriptions and aliases, and one site link.

        The language is chosen as for `wikidata.IDNameMap`, and the link is that of zhwiki or else of
        enwiki. The fields `type`, `title`, `ns` and `pageid` go.
        """

    @staticmethod
    def SimplifyProps() -> Operator:
        """Reduces each claim to its `id`, `datatype`, `datavalue` and `qualifiers`. Claims without a value go.

        A value is an entity's id, a string, a time, an amount, `language:text` or `[latitude, longitude]`.
        """

    @staticmethod
    def ValuesFilter(props_set: object = None, props_set_file: str | PathLike[str] | None = None) -> Operator:
        """Keeps the simplified claims that point at listed entities, and drops an entity that has none.

        Args:
            props_set: The entities' ids, as a set, a list or a look-up table.
            props_set_file: A CSV file with more of them in its first column.
        """

class wikipedia:
    @staticmethod
    def Abstract(target_key: str = 'abstract', source_key: str = 'text') -> Operator:
        """Adds what precedes the first blank line of a text, if it has one.

        Args:
            target_key: The field for the abstract.
            source_key: The field with the text.
        """

    @staticmethod
    def ToHTML(target_key: str = 'html', source_key: str = 'content') -> Operator:
        """Adds wiki markup as HTML. Templates, references and pictures are left out, and so is any script or
        attribute.

        Args:
            target_key: The field for the HTML.
            source_key: The field with the markup.
        """

def word_repetition_filter(*, lang: str = 'en', tokenization: bool = False, rep_len: int = 10, min_ratio: float = 0.0, max_ratio: float = 0.5, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by how much they repeat runs of words.

    Statistic `word_rep_ratio`: the share of all runs, in lower case, that occur more than once.

    Args:
        lang: With `zh`, Chinese is segmented into words. Other text is always split at spaces, tabs and
            newlines.
        tokenization: Count the pieces of Data-Juicer's SentencePiece model instead. That needs the
            `datajuicer` extra.
        rep_len: The words in a run.
        min_ratio: The lowest ratio to keep.
        max_ratio: The highest ratio to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

def words_num_filter(*, lang: str = 'en', tokenization: bool = False, min_num: int = 10, max_num: int | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, image_key: str | None = None, audio_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps texts by their number of words.

    Statistic `num_words`. What has only special characters, such as a number, is no word.

    Args:
        lang: With `zh`, Chinese is segmented into words. Other text is always split at spaces, tabs and
            newlines.
        tokenization: Count the pieces of Data-Juicer's SentencePiece model instead. That needs the
            `datajuicer` extra.
        min_num: The fewest words to keep.
        max_num: The most words to keep.
        any_or_all: In a row with several media files, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        image_key: The image column; by default the recipe's.
        audio_key: The audio column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo,
    video_backend.
    """

class xls:
    @staticmethod
    def ExcelStream(input_file: str | PathLike[str], sheets: object = None, with_header: bool = True, skip_rows: int | None = None) -> Operator:
        """Gives each row of a workbook as an object, with its sheet's name in `_sheet`.

        It reads xlsx, xlsb, xls and ods. An empty cell is null, a formula gives its stored result, and a
        date reads as `2024-02-29 12:30`, with seconds if it has any. Blank rows are passed over.

        Also named `ExcelStream`, `xls.Excel`, `Excel`.

        Args:
            input_file: The file.
            sheets: Names of sheets, or positions from 0. By default all.
            with_header: Whether each sheet's first row names the columns. If not, a record is the sheet's
                name and a list of cells.
            skip_rows: The rows before the header. By default a title is passed over, with a note.
        """

BinaryFile = file.BinaryFile
Docx = pdf.PDF
Excel = xls.ExcelStream
ExcelStream = xls.ExcelStream
FormatFields = Format
LLM = model.LLM
MapUtil = Map
Parquet = parquet.Parquet
SevenZip = ar.SevenZip
Tar = ar.Tar
TextBase = TextPlain
WikidataMatch = matcher.WikidataMatch
WikidataMatchNew = matcher.WikidataMatchNew
Zip = ar.Zip
ray_bts_minhash_deduplicator = document_minhash_deduplicator
ray_document_deduplicator = document_deduplicator
ray_image_deduplicator = image_deduplicator
ray_video_deduplicator = video_deduplicator
