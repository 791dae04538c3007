"""Writes .mlpd files of any data version, for the cases that no Mono at hand produces."""

import struct
from collections.abc import Sequence

POINTER_BASE, OBJECT_BASE, METHOD_BASE = 0x50000000, 0x0E000000, 0x60000000
SECOND = 1_000_000_000


def unsigned(number: int) -> bytes:
    number &= 2**64 - 1
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(out + bytes([number]))


def signed(number: int) -> bytes:
    out = bytearray()
    while not -64 <= number < 64:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(out + bytes([number & 0x7F]))


def numbers(*values: int) -> bytes:
    return b"".join(map(unsigned, values))


def text(*strings: str) -> bytes:
    return b"".join(string.encode() + b"\0" for string in strings)


def pointer(value: int) -> bytes:
    return signed(value - POINTER_BASE)


def obj(address: int) -> bytes:
    return signed(address // 8 - OBJECT_BASE)


def header(version: int, options: str = "log:calls", pid: int = 0, pointer_size: int = 8) -> bytes:
    major = 0 if version < 13 else 1 if version < 15 else 2 if version < 16 else 3
    out = b"\x01ZPM" + struct.pack(
        "<4BQ", major, 0 if major else 4, version, pointer_size, 10**12
    )
    if major >= 3:
        out += struct.pack("<Q", SECOND)
    out += struct.pack("<IIIH", 30, 0, pid, 0)
    if not major:
        return out + b"\0\0"
    for string in options, "x86-64", "linux":
        out += struct.pack("<I", len(string) + 1) + text(string)
    return out


class Buffer:
    """One thread's events. They happen at `now`; methods and types are small numbers."""

    def __init__(self, version: int, thread: int = 1, now: int = SECOND) -> None:
        self.v, self.thread = version, self.id(thread)
        self.start = self.now = self.written_time = now
        self.written_method = METHOD_BASE
        self.data = bytearray()

    def __bytes__(self) -> bytes:
        bases = self.start, POINTER_BASE, OBJECT_BASE, self.thread, METHOD_BASE
        return b"\x01LPM" + struct.pack("<I5Q", len(self.data), *bases) + self.data

    @staticmethod
    def id(number: int) -> int:
        return POINTER_BASE + 64 * number

    @staticmethod
    def address(number: int) -> int:
        return OBJECT_BASE * 8 + 64 * number

    def wait(self, nanoseconds: int) -> None:
        self.now += nanoseconds

    def add(self, byte: int, *fields: bytes, timed: bool = True) -> None:
        self.data.append(byte)
        if timed:
            self.data += unsigned(self.now - self.written_time)
            self.written_time = self.now
        self.data += b"".join(fields)

    def add_timed_from_13(self, byte: int, *fields: bytes) -> None:
        self.add(byte, *fields, timed=self.v >= 13)

    def method(self, number: int) -> bytes:
        step = self.id(number) - self.written_method
        self.written_method += step
        return signed(step)

    def small(self, value: int) -> bytes:
        return bytes([value]) if self.v >= 13 else unsigned(value)

    def backtrace(self, methods: Sequence[int]) -> bytes:
        if self.v < 13:
            return numbers(0, len(methods)) + b"".join(pointer(self.id(m)) for m in methods)
        return unsigned(len(methods)) + b"".join(map(self.method, methods))

    def metadata(
        self, byte: int, kind: int, number: int, before: bytes = b"", after: bytes = b""
    ) -> None:
        zero = b"\0" if self.v < 13 else b""
        self.add(byte, bytes([kind]), pointer(self.id(number)), before, zero, after)

    def jit(self, number: int, name: str, code: int = 0, size: int = 0) -> None:
        self.add(0x43, self.method(number), pointer(code), unsigned(size), text(name))

    def enter(self, number: int) -> None:
        self.add(0x23, self.method(number))

    def leave(self, number: int, unwinds: bool = False) -> None:
        self.add(0x33 if unwinds else 0x13, self.method(number))

    def call(self, number: int, nanoseconds: int) -> None:
        self.enter(number)
        self.wait(nanoseconds)
        self.leave(number)

    def define_type(self, number: int, name: str, domain: int = 0, class_number: int = 0) -> None:
        """From version 15 objects name a vtable, which has a class of its own id."""
        owner = number if self.v < 15 else class_number or number + 1000
        self.metadata(0x22, 1, owner, pointer(self.id(900)), text(name))
        if self.v >= 15:
            self.metadata(0x22, 7, number, pointer(self.id(domain)) + pointer(self.id(owner)))

    def unload_domain(self, number: int) -> None:
        self.metadata(0x42, 4, number)

    def name_thread(self, name: str) -> None:
        self.metadata(0x02, 5, (self.thread - POINTER_BASE) // 64, after=text(name))

    def allocate(
        self, type_number: int, size: int, methods: Sequence[int] = (), number: int = 1
    ) -> None:
        fields = pointer(self.id(type_number)), obj(self.address(number)), unsigned(size)
        self.add(0x10 if methods else 0, *fields, self.backtrace(methods) if methods else b"")

    def throw(self, methods: Sequence[int] = (), number: int = 1) -> None:
        trace = self.backtrace(methods) if methods else b""
        self.add(0x84 if methods else 0x04, obj(self.address(number)), trace)

    def lock(self, what: int, methods: Sequence[int] = ()) -> None:
        byte = (0x05 if self.v >= 14 else what << 4 | 5) | (0x80 if methods else 0)
        trace = self.backtrace(methods) if methods else b""
        self.add(byte, bytes([what]) if self.v >= 14 else b"", obj(self.address(1)), trace)

    def sample(self, address: int, innermost_first: Sequence[int] = (), thread: int = 1) -> None:
        out = b"\x01" if self.v < 14 else b""
        out += unsigned(self.now) if self.v < 13 else b""
        out += pointer(self.id(thread)) if self.v >= 11 else b""
        out += b"\x01" + pointer(address)
        if self.v >= 6:
            offsets = signed(-1) + signed(300) if self.v < 13 else b""
            out += unsigned(len(innermost_first))
            out += b"".join(self.method(number) + offsets for number in innermost_first)
        self.add_timed_from_13(0x07, out)

    def phase(self, phase: int, generation: int = 1) -> None:
        self.add(0x11, self.small(phase), self.small(generation))

    def heap_object(
        self, number: int, type_number: int, size: int, references: Sequence[int] = ()
    ) -> None:
        out = obj(self.address(number)) + pointer(self.id(type_number)) + unsigned(size)
        out += (b"\x01" if self.v >= 16 else b"") + unsigned(len(references))
        out += b"".join(b"\x08" + obj(self.address(to)) for to in references)
        self.add_timed_from_13(0x26, out)

    def handle_root(self, number: int) -> None:
        if self.v < 15:
            self.add_timed_from_13(0x36, numbers(1, 1), obj(self.address(number)), numbers(2, 0))
            return
        slot = self.id(800)
        self.add(0x46, pointer(slot), unsigned(64), b"\x06", pointer(0), text("Handles"))
        self.add(0x36, b"\x01", pointer(slot + 8), obj(self.address(number)))
        self.add(0x46, pointer(self.id(801)), unsigned(8), b"\x03", pointer(0), text("Gone"))
        self.add(0x56, pointer(self.id(801)))

    def counters(self) -> None:
        """Leaves `Wide` at -5, `Size` at 4,000, `Load` at 0.5 and `Mode` at `fast`."""
        section = unsigned(1 << 13)
        unit = b"\0" if self.v in (13, 14) else unsigned(1 << 24)
        kinds = ("Wide", 3), ("Size", 4), ("Load", 5), ("Mode", 6)
        out = b"".join(
            section + text(name) + bytes([kind]) + unit + numbers(0, index + 1)
            for index, (name, kind) in enumerate(kinds)
        )
        if self.v >= 7:
            out += unsigned(1 << 15) + text("Group", "Grouped") + numbers(3, 0, 0, 5)
        self.add_timed_from_13(0x37, unsigned(len(kinds) + (self.v >= 7)), out)
        for wide, size in (2, 3000), (-7, 1000):
            out = b"\x01\x03" + signed(wide) + b"\x02\x04" + unsigned(size)
            out += b"\x03\x05" + struct.pack("<d", 0.5) + b"\x04\x06\x01" + text("fast") + b"\0"
            self.add_timed_from_13(0x47, unsigned(700) if self.v < 13 else b"", out)

    def incidentals(self) -> None:
        """One of each event that adds to no metric."""
        v, one, image = self.v, obj(self.address(1)), pointer(self.id(900))
        self.add(0x21, unsigned(4 << 20))
        self.add(0x31, b"\x02", one, obj(self.address(2)))
        self.add(0x41, numbers(2, 77), one)
        self.add(0x51, numbers(2, 77))
        self.add(0x14, numbers(0, 1), self.method(1), one if v >= 14 else b"")
        self.metadata(0x22, 2, 900, after=text("/opt/shop/Shop.exe", *["guid"] * (v >= 16)))
        self.add_timed_from_13(0x17, pointer(0x7000), unsigned(0), text("memcpy"))
        if v <= 15:
            start = pointer(0x6000) if v >= 14 else signed(0x6000)
            self.add(0x27, start, numbers(0, 0x4000), text("/lib/libc.so.6"))
        if v >= 5:
            self.counters()
        if v >= 8:
            self.add(0x18, b"\x01", pointer(0x9000), unsigned(16))
            self.add(0x18, b"\x05" if v >= 14 else b"\x06", pointer(0x9100), b"\x20", text("jump"))
        if 10 <= v <= 15:
            self.add_timed_from_13(0x19, text(*"abcde"), numbers(1, 2, 1))
            self.add_timed_from_13(0x29, numbers(2, 0, 400, 4, 5))
            self.add_timed_from_13(0x39, text(*"ab"), numbers(1, 1, 0))
            self.add_timed_from_13(0x09, text(*"abc"), numbers(1, 1, 0))
        if v >= 11:
            self.add(0x61, numbers(2, 78), one, self.backtrace([1, 2]))
            self.add(0x71, numbers(2, 78), self.backtrace([1]))
            self.metadata(0x02, 4, 5, after=text("plugins"))
            for byte in 0x22, 0x42:
                self.metadata(byte, 3, 901, image if v >= 14 else b"", text("Shop"))
                self.metadata(byte, 4, 5)
                self.metadata(byte, 5, 77)
                self.metadata(byte, 6, 6, after=pointer(self.id(5)))
        if 11 <= v <= 13:
            self.metadata(0x42, 1, 902, image, text("Gone"))
        if v >= 13:
            for byte, fields in (0x81, b""), (0xA1, one), (0xB1, one), (0x91, b""), (0x0A, b"\0"):
                self.add(byte, fields)
        if v >= 16:
            self.add(0x1A, text("image-id"))


def every_event(version: int, pointer_size: int = 8) -> bytes:
    """A file with each kind of event that the version has."""
    b = Buffer(version)
    b.name_thread("Main")
    b.jit(1, "Shop:Main ()", 0x1000, 0x100)
    b.jit(2, "Shop:Sell (int)", 0x2000, 0x100)
    b.jit(3, "(wrapper alloc) object:AllocSmall (intptr)")
    b.define_type(10, "Order")
    b.define_type(11, "Order[]")
    b.incidentals()
    b.enter(1)
    b.wait(1000)
    for _ in range(3):
        b.call(2, 5000)
        b.allocate(10, 24, [1, 2, 3])
    b.allocate(11, 64, number=2)
    b.throw([1, 2])
    b.throw()
    for outcome, methods in (2, [1, 2]), (3, ()):
        b.lock(1, methods)
        b.wait(7000)
        b.lock(outcome)
    b.sample(0x2010, [2, 1])
    b.sample(0x7010, [2, 1])
    for phase in 6, 0, 5:
        b.phase(phase)
        b.wait(100)
    b.handle_root(2)
    b.add(0x06)
    b.heap_object(2, 11, 64, [3])
    b.heap_object(2, 11, 0, [4])
    b.heap_object(3, 10, 24)
    b.heap_object(4, 10, 24)
    b.add(0x16)
    b.phase(9)
    b.leave(1)
    if version >= 11:
        # mprof-report loses its place after this one.
        b.metadata(0x42, 2, 900, after=text("/opt/shop/Shop.exe"))
    return header(version, "log:calls,alloc", pointer_size=pointer_size) + bytes(b)
