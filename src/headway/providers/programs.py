"""Looking for a text in a provider's program. One in Go holds every string of its source as it is written."""

import mmap
import struct
from collections.abc import Collection
from pathlib import Path

_GO_PROGRAM = b"\xff Go buildinf:"
_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_MOST_BYTES_SEARCHED = 4 << 30


def texts_in(executable: Path, texts: Collection[bytes]) -> list[bytes]:
    """Those that it may hold: all of them if it is not in Go, or if the search would take too long."""
    try:
        with executable.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as program:
            strings = _go_strings(program)
            if strings and len(strings) * len(texts) <= _MOST_BYTES_SEARCHED:
                return [text for text in texts if program.find(text, strings.start, strings.stop) >= 0]
    except (OSError, ValueError, IndexError, struct.error):
        pass
    return list(texts)


def _go_strings(program: mmap.mmap) -> range | None:
    """Where they are. On Linux that is 5 MB of the AWS provider's 1,300, and elsewhere we cannot tell."""
    sections = _elf_sections(program) if program[:6] == _ELF_64_LITTLE_ENDIAN else {}
    if b".go.buildinfo" in sections and b".rodata" in sections:
        return sections[b".rodata"]
    return range(len(program)) if program.rfind(_GO_PROGRAM) >= 0 else None


def _elf_sections(program: mmap.mmap) -> dict[bytes, range]:
    table, entry_size, count, names_entry = struct.unpack_from("<40xQ10xHHH", program)
    entries = [struct.unpack_from("<I20xQQ", program, table + at * entry_size) for at in range(count)]
    _, start, size = entries[names_entry]
    names = program[start : start + size]
    return {names[name:].partition(b"\0")[0]: range(start, start + size) for name, start, size in entries}
