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
    export_type: Literal["jsonl", "parquet"] | None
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
    accelerator: Literal["cpu", "cuda", "npu"] | None
    media_root: str | PathLike[str] | None
    text_keys: str | Sequence[object] | None
    video_key: str | None
    image_key: str | None
    audio_key: str | None
    video_special_token: str | None
    eoc_special_token: str | None
    storage_options: Mapping[typing.Any, object] | None
    paimon_catalog: Mapping[typing.Any, object] | None
    executor_type: Literal["default", "ray", "daft"] | None
    ray_address: str | None
    write_num_proc: object | None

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

class file:
    @staticmethod
    def BinaryFile(input_file: str | PathLike[str], auto_open: object = None) -> Operator:
        """Gives a whole file as bytes.

        Also named `BinaryFile`.

        Args:
            input_file: The file.

        Accepted, without effect: auto_open.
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

def video_aesthetics_filter(*, hf_scorer_model: str | PathLike[str] = 'shunk031/aesthetics-predictor-v2-sac-logos-ava1-l14-linearMSE', min_score: float = 0.4, max_score: float = 1.0, score_scale: float | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 3, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: object = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        precision: `fast` uses 16 bits where the CPU gains by it, and float32 again for a score near its
            bound.
        any_or_all: In a row with several videos, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: trust_remote_code, image_key, audio_key, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_captioning_from_video_mapper(*, hf_video_blip: str | PathLike[str] = 'kpyu/video-blip-opt-2.7b-ego4d', prompt: str | None = None, prompt_key: str | None = None, caption_field: str = 'caption', text_update_strategy: Literal["rewrite", "keep_origin"] | None = None, caption_num: int = 1, keep_candidate_mode: Literal["random_any", "similar_one_simhash", "all"] = 'random_any', keep_original_sample: bool | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, max_frames: int = 16, horizontal_flip: bool = False, vertical_flip: bool = False, sampling_params: Mapping[typing.Any, object] | None = None, trust_remote_code: bool = False, legacy_split_by_text_token: object = None, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, image_key, audio_key, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_captioning_from_vlm_mapper(*, hf_model: str | PathLike[str] = 'Qwen/Qwen3-VL-8B-Instruct', system_prompt: str | None = None, precision: Literal["fast", "float32"] = 'fast', api_base: str | None = None, api_key: str | None = None, concurrency: int = 16, timeout: float = 300.0, retries: int = 6, model_params: Mapping[typing.Any, object] | None = None, enable_vllm: object = None, prompt: str | None = None, prompt_key: str | None = None, caption_field: str = 'caption', text_update_strategy: Literal["rewrite", "keep_origin"] | None = None, caption_num: int = 1, keep_candidate_mode: Literal["random_any", "similar_one_simhash", "all"] = 'random_any', keep_original_sample: bool | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, max_frames: int = 16, horizontal_flip: bool = False, vertical_flip: bool = False, sampling_params: Mapping[typing.Any, object] | None = None, trust_remote_code: bool = False, legacy_split_by_text_token: object = None, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: enable_vllm, legacy_split_by_text_token, image_key, audio_key, batch_size,
    batch_mode, cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_duration_filter(*, min_duration: float = 0.0, max_duration: float | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips by their length.

    Statistic `video_duration`: seconds from the start of the first frame to the end of the last.

    Args:
        min_duration: Shortest clip to keep, in seconds.
        max_duration: Longest clip to keep, in seconds.
        any_or_all: In a row with several videos, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: image_key, audio_key, batch_size, batch_mode, cpu_required, gpu_required,
    mem_required, turbo, video_backend.
    """

def video_extract_frames_mapper(*, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, duration: float = 0.0, frame_field: str = 'video_frames', frame_key: str | None = None, frame_dir: str | PathLike[str] | None = None, output_format: Literal["path", "bytes"] = 'path', legacy_split_by_text_token: object = None, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, image_key, audio_key, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_motion_score_filter(*, min_score: float = 0.25, max_score: float | None = None, sampling_fps: float = 2.0, size: int | Sequence[object] = [], max_size: int | None = None, divisible: int = 1, relative: bool = False, frame_field: str | None = None, original_fps: float | None = None, if_output_optical_flow: bool = False, optical_flow_key: str = 'video_optical_flow', pyr_scale: float = 0.5, levels: int = 3, winsize: int = 15, iterations: int = 3, poly_n: int = 5, poly_sigma: float = 1.2, flags: int = 0, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        any_or_all: In a row with several videos, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: image_key, audio_key, batch_size, batch_mode, cpu_required, gpu_required,
    mem_required, turbo, video_backend.
    """

def video_nsfw_filter(*, hf_nsfw_model: str | PathLike[str] = 'Falconsai/nsfw_image_detection', min_score: float = 0.0, max_score: float = 0.5, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'all_keyframes', frame_num: int = 3, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: object = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        precision: `fast` uses 16 bits where the CPU gains by it, and float32 again for a score near its
            bound.
        any_or_all: In a row with several videos, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: trust_remote_code, image_key, audio_key, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_prompt_score_filter(*, positive: str | Sequence[object] = [], negative: str | Sequence[object] = [], hf_model: str | PathLike[str] = 'google/siglip-base-patch16-224', min_score: float = 0.5, max_score: float = 1.0, stat_name: str | None = None, frame_field: str | None = None, frame_sampling_method: Literal["all_keyframes", "uniform", "all_frames"] = 'uniform', frame_num: int = 3, reduce_mode: Literal["avg", "max", "min"] = 'avg', precision: Literal["fast", "float32"] = 'fast', trust_remote_code: object = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        precision: `fast` uses 16 bits where the CPU gains by it, and float32 again for a score near its
            bound.
        any_or_all: In a row with several videos, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: trust_remote_code, image_key, audio_key, batch_size, batch_mode,
    cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_resolution_filter(*, min_width: int = 1, max_width: int | None = None, min_height: int = 1, max_height: int | None = None, any_or_all: Literal["any", "all"] = 'any', min_closed_interval: bool = True, max_closed_interval: bool = True, reversed_range: bool = False, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
    """Keeps clips by their size in pixels.

    Statistics `video_width` and `video_height`: as shown, after rotation.

    Args:
        min_width: Narrowest clip to keep.
        max_width: Widest clip to keep.
        min_height: Lowest clip to keep.
        max_height: Tallest clip to keep.
        any_or_all: In a row with several videos, whether one or all of them must pass.
        min_closed_interval: Whether a value equal to the lower bound passes.
        max_closed_interval: Whether a value equal to the upper bound passes.
        reversed_range: Keep what lies outside the range.
        text_key: The text column; by default the recipe's.
        video_key: The video column; by default the recipe's.
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: image_key, audio_key, batch_size, batch_mode, cpu_required, gpu_required,
    mem_required, turbo, video_backend.
    """

def video_split_by_duration_mapper(*, split_duration: float = 10.0, overlap_duration: float = 0.0, min_last_split_duration: float = 0.0, explode: bool = True, keep_original_sample: bool | None = None, save_dir: str | PathLike[str] | None = None, save_field: str | None = None, output_format: Literal["path", "bytes"] = 'path', ffmpeg_extra_args: str = '', legacy_split_by_text_token: object = None, show_progress: object = None, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, show_progress, image_key, audio_key,
    batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_split_by_key_frame_mapper(*, explode: bool = True, keep_original_sample: bool | None = None, save_dir: str | PathLike[str] | None = None, save_field: str | None = None, output_format: Literal["path", "bytes"] = 'path', ffmpeg_extra_args: str = '', legacy_split_by_text_token: object = None, show_progress: object = None, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, show_progress, image_key, audio_key,
    batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo, video_backend.
    """

def video_split_by_scene_mapper(*, detector: Literal["ContentDetector", "AdaptiveDetector", "ThresholdDetector"] = 'ContentDetector', threshold: float | None = None, min_scene_len: int = 15, weights: object = None, luma_only: bool | None = None, kernel_size: int | None = None, window_width: int | None = None, min_content_val: float | None = None, fade_bias: float | None = None, add_final_scene: bool | None = None, method: int | None = None, explode: bool = True, keep_original_sample: bool | None = None, save_dir: str | PathLike[str] | None = None, save_field: str | None = None, output_format: Literal["path", "bytes"] = 'path', ffmpeg_extra_args: str = '', legacy_split_by_text_token: object = None, show_progress: object = None, text_key: str | None = None, video_key: str | None = None, skip_op_error: bool | None = None, accelerator: Literal["cpu", "cuda", "npu"] | None = None, num_cpus: object = None, num_gpus: object = None, memory: object = None, num_proc: object = None, image_key: object = None, audio_key: object = None, batch_size: object = None, batch_mode: object = None, cpu_required: object = None, gpu_required: object = None, mem_required: object = None, turbo: object = None, video_backend: object = None) -> Operator:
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
        skip_op_error: Whether the run goes on after a row fails in this step; by default the recipe's.
        accelerator: Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is
            installed.
        num_cpus: On a cluster, the cores of each of its workers.
        num_gpus: On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        memory: On a cluster, the memory that each of its workers needs, such as `2GB`.
        num_proc: On a cluster, the number of its workers, or `[least, most]`.

    Accepted, without effect: legacy_split_by_text_token, show_progress, image_key, audio_key,
    batch_size, batch_mode, cpu_required, gpu_required, mem_required, turbo, video_backend.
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
MapUtil = Map
Parquet = parquet.Parquet
SevenZip = ar.SevenZip
Tar = ar.Tar
TextBase = TextPlain
Zip = ar.Zip
