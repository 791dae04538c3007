"""Builds perf.data files, for what cannot be recorded on the machine that runs the tests."""

import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (1 << n for n in range(10))
RAW, BRANCHES, REGISTERS, STACK, WEIGHT, DATA_SOURCE, IDENTIFIER = (1 << n for n in range(10, 17))
PLAIN = IP | TID | TIME | PERIOD | CALLCHAIN
KERNEL_MARK, USER_MARK = 2**64 - 128, 2**64 - 512
KERNEL, USER = 1, 2
DEFERRED_MARK = 2**64 - 640
VERSION, MACHINE, COMMAND_LINE = 5, 6, 11


def padded(name: str) -> bytes:
    return name.encode().ljust(len(name.encode()) // 8 * 8 + 8, b"\0")


class Recording:
    """Events have the ids 1, 2 and so on. The methods that make a record also append it."""

    def __init__(self, order: str = "<", fields: int = PLAIN, **attr: int) -> None:
        self.order, self.fields = order, fields
        self.events: list[tuple[str, bytes]] = []
        self.records: list[bytes] = []
        self.build_ids = b""
        self.texts: dict[int, str] = {}
        self.event("cpu-clock", **attr)

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)

    def words(self, values: list[int]) -> bytes:
        return self.pack(f"{len(values)}Q", *values)

    def event(
        self,
        name: str,
        config: int = 0,
        read_format: int = 0,
        branch_type: int = 0,
        registers: int = 0,
        monotonic: int = 0,
        size: int = 128,
        kind: int = 1,
        frequency: int = 0,
        depth: int = 0,
        switches: int = 0,
    ) -> None:
        bits = [18, 25] if monotonic else [18]
        bits += [10] if frequency else []
        bits += [26] if switches else []
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in bits)
        attr = self.pack(
            "2I5Q", kind, size, config, frequency or 1000, self.fields, read_format, flags
        )
        attr += bytes(24) + self.pack("2Q2I", branch_type, registers, 0, monotonic)
        attr += self.pack("Q4xH", 0, depth)
        self.events.append((name, attr.ljust(size, b"\0")))

    def add(self, kind: int, body: bytes = b"", misc: int = 0) -> None:
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def add_timed(self, kind: int, body: bytes, pid: int, time: int, misc: int) -> None:
        trailer = self.pack("iiQ", pid, pid, time)
        for field in ID, STREAM_ID, CPU, IDENTIFIER:
            trailer += self.words([1] if self.fields & field else [])
        self.add(kind, body + trailer, misc)

    def map(
        self, path: str, start: int, size: int, offset: int = 0, pid: int = 7, time: int = 0
    ) -> None:
        body = self.pack("ii3Q", pid, pid, start, size, offset) + bytes(32) + padded(path)
        self.add_timed(10, body, pid, time, KERNEL if pid < 0 else USER)

    def name(self, name: str, pid: int = 7, time: int = 0) -> None:
        self.add_timed(3, self.pack("ii", pid, pid) + padded(name), pid, time, 0)

    def fork(self, pid: int, parent: int, time: int) -> None:
        self.add_timed(7, self.pack("4iQ", pid, parent, pid, parent, time), pid, time, 0)

    def switch(self, time: int, out: bool) -> None:
        self.add_timed(14, b"", 7, time, 1 << 13 if out else 0)

    def round(self) -> None:
        self.add(68)

    def sample(
        self,
        *stack: int,
        pid: int = 7,
        time: int = 100,
        period: int = 1000,
        mode: int = USER,
        chain: list[int] | None = None,
        counters: bytes = b"",
        tail: bytes = b"",
        event: int = 1,
    ) -> None:
        """The stack is leaf first. `tail` holds the fields that follow the call chain."""
        chain = [USER_MARK, *stack] if chain is None else chain
        parts = [
            (IDENTIFIER, self.words([event])),
            (IP, self.words([stack[0]])),
            (TID, self.pack("ii", pid, pid)),
            (TIME, self.words([time])),
            *((field, self.words([1])) for field in (ADDR, ID, STREAM_ID, CPU)),
            (PERIOD, self.words([period])),
            (READ, counters),
            (CALLCHAIN, self.words([len(chain), *chain])),
        ]
        self.add(9, b"".join(part for field, part in parts if self.fields & field) + tail, mode)

    def build_id(self, path: str, build_id: bytes) -> None:
        body = self.pack("i", -1) + build_id.ljust(24, b"\0") + padded(path)
        self.build_ids += self.pack("IHH", 0, USER, 8 + len(body)) + body

    def compress(self, kind: int, piece: int) -> None:
        """Repacks the records as one zstd stream of stored blocks, cut every `piece` bytes."""
        plain, self.records = b"".join(self.records), []
        start = b"\x28\xb5\x2f\xfd\x00\x58"
        for at in range(0, len(plain), piece):
            block = plain[at:][:piece]
            payload, start = start + (len(block) << 3).to_bytes(3, "little") + block, b""
            if kind == 83:
                payload = self.words([len(payload)]) + payload + b"\xff" * (-len(payload) % 8)
            self.add(kind, payload)

    def features(self, folder: bool = False) -> dict[int, bytes]:
        names = self.pack("II", len(self.events), len(self.events[0][1]))
        for number, (name, attr) in enumerate(self.events, 1):
            names += attr + self.pack("II", 1, len(padded(name))) + padded(name)
            names += self.words([number])
        features = {2: self.build_ids, 3: self.pack("I", 8) + padded("example"), 12: names}
        for feature, text in self.texts.items():
            count = self.pack("I", 1) if feature == COMMAND_LINE else b""
            features[feature] = count + self.pack("I", len(padded(text))) + padded(text)
        features = dict(sorted(features.items()))
        return {**features, 24: self.words([1])} if folder else features

    def piped(self) -> bytes:
        described = Recording(self.order)
        for number, (_, attr) in enumerate(self.events, 1):
            described.add(64, attr + self.words([number]))
        described.add(80, self.words([12]) + self.features()[12])
        return self.words([0x32454C4946524550, 16]) + b"".join(described.records + self.records)

    def file(self, finished: bool = True, folder: bool = False) -> bytes:
        count, data, features = len(self.events), b"".join(self.records), self.features(folder)
        table = b"".join(
            attr + self.words([104 + 8 * at, 8]) for at, (_, attr) in enumerate(self.events)
        )
        start = 104 + 8 * count + len(table)
        sections = [104 + 8 * count, len(table), start, len(data) if finished else 0, 0, 0]
        bits = [sum(1 << bit for bit in features), 0, 0, 0]
        head = self.words([0x32454C4946524550, 104, len(table) // count, *sections, *bits])
        head += self.words(list(range(1, count + 1))) + table
        index, offset = b"", start + len(data) + 16 * len(features)
        for content in features.values():
            index += self.words([offset, len(content)])
            offset += len(content)
        return head + data + (index + b"".join(features.values()) if finished else b"")
