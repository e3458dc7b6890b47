"""How users' SmartETL classes are told of the end, and what their buffers write."""

import pytest
from smartetl_classes import numbered, ops, whole  # noqa: F401

# ruff: noqa: F811

ENDINGS = """
    class Held(ReduceBase):
        def __init__(self):
            self.held = []
        def give(self):
            print(type(self).__name__, self.held)
            return self.held
    class KnowsNone(Held):
        def __process__(self, data, *args):
            return self.give() if data is None else self.held.append(data)
    class KnowsMessage(Held):
        def __process__(self, data, *args):
            return self.give() if isinstance(data, Message) else self.held.append(data)
    class IgnoresNone(Held):
        def __process__(self, data, *args):
            if data is not None:
                return self.give() if isinstance(data, Message) and data.msg_type == "end" else self.held.append(data)
    class IgnoresMessage(Held):
        def __process__(self, data, *args):
            if not isinstance(data, Message):
                return self.give() if data is None else self.held.append(data)
    class Falsy(Held):
        def __process__(self, data, *args):
            return self.give() if not data else self.held.append(data)
    class EqualsNone(Held):
        def __process__(self, data, *args):
            return self.give() if data == None else self.held.append(data.data if isinstance(data, Message) else data)
    def is_end(data):
        return isinstance(data, Message) and data.msg_type == "end"
    class Helped(Held):
        def __process__(self, data, *args):
            return self.give() if is_end(data) else data and self.held.append(data)
    class Trips(Held):
        def __process__(self, data, *args):
            return self.give() if data is None else self.held.append(data + 0)
    class Counts(Held):
        count = 0
        def __process__(self, data, *args):
            if is_end(data):
                print("Counts", list(range(1, self.count + 1)))
            self.count += 1
    class Decorated(Held):
        __process__ = (lambda function: lambda *args: function(*args))(
            lambda self, data: self.give() if isinstance(data, Message) else data and self.held.append(data)
        )
    class Either(Held):
        def __process__(self, data, *args):
            if data is None or isinstance(data, Message):
                print("told with", type(data).__name__)
"""


@pytest.mark.parametrize("shape", ["Fork({})", "Fork(Chain({}))", "Chain(Chain(If({}, lambda r: r)))"])
def test_each_class_is_told_of_the_end_once(whole, ops, shape):
    ops(ENDINGS)
    names = ["KnowsNone", "KnowsMessage", "IgnoresNone", "Falsy", "Helped", "Trips", "Counts"]
    names += ["IgnoresMessage", "EqualsNone"] if "Chain" in shape else ["Decorated"]
    processor = f"Fork({', '.join(shape.format(f'my_ops.{name}()') for name in [*names, 'Either'])})"
    signal = "NoneType" if "Chain" in shape else "Message"
    assert whole(processor, [1, 2]) == [*(f"{name} [1, 2]" for name in names), f"told with {signal}"]


@pytest.mark.parametrize("processor", ["Chain({})", "Fork({})"])
def test_a_class_that_knows_its_signal_gets_no_other(whole, ops, processor):
    ops("""
        ENDS = {"global": 0}
        class Global(Processor):
            def __process__(self, data, *args):
                if data is None or isinstance(data, Message) and data.msg_type == "end":
                    ENDS["global"] += 1
            def on_complete(self):
                print(ENDS["global"])
        class Own(Processor):
            ends = 0
            def __process__(self, data, *args):
                if data is None or isinstance(data, Message) and data.msg_type == "end":
                    self.ends += 1
            def on_complete(self):
                print(self.ends)
        class Unwraps(Processor):
            def __process__(self, data, *args):
                if data is not None and not isinstance(data, Message):
                    print(data)
    """)
    assert whole(processor.format("my_ops.Unwraps, my_ops.Global, my_ops.Own"), [7]) == ["7", "1", "1"]


def test_a_fault_at_the_end_is_not_taken_for_the_wrong_signal(flow, ops):
    ops("""
        class Unconnected(Processor):
            connection = None
            def __process__(self, data, *args):
                if data is None:
                    self.connection.send()
    """)
    assert "no attribute 'send'" in flow("my_ops.Unconnected", [1], status=1).stderr


def test_writers_and_buffers(flow, ops, tmp_path):
    ops("""
        class Batches(BufferedWriter):
            def write_batch(self, data):
                print([row["n"] for row in data])
        class Lines(WriteText):
            def header(self):
                return "n"
            def serialize(self, item):
                return str(item["n"])
        class Pairs(Buffer):
            pass
    """)
    ran = flow("Chain(my_ops.Batches(3), my_ops.Lines('n.txt'), SelectVal('n'), my_ops.Pairs(2))", numbered(4))
    assert (ran.stdout, ran.records) == ("[0, 1, 2]\n[3]\n", [[0, 1], [2, 3]])
    assert (tmp_path / "n.txt").read_text() == "n\n0\n1\n2\n3\n"


def test_a_batch_that_cannot_be_written_stops_the_run(flow, ops):
    ops("""
        class Down(BufferedWriter):
            def write_batch(self, data):
                print("tried")
                raise ConnectionError("no database")
    """)
    ran = flow("my_ops.Down(2)", numbered(9), status=1)
    assert ran.stdout == "tried\n" and "ConnectionError: no database" in ran.stderr
