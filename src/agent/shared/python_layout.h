/* python_layout.h - where each version of CPython keeps what we read, on 64-bit machines.
 *
 * The numbers are those that tests/programs/python/layout.c prints when it is built with that
 * version's own headers. */
#ifndef PROFTUI_AGENT_PYTHON_LAYOUT_H
#define PROFTUI_AGENT_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#define PYTHON_VERSIONS_READ "3.9 to 3.14"

/* Offsets that are the same in all. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16, /* of a string, bytes or an integer */
    PYTHON_BYTES_DATA = 32,
    PYTHON_STRING_STATE = 32,
    PYTHON_INTEGER_DIGITS = 24,
    PYTHON_MODULE_DICT = 16,
    PYTHON_DICT_KEYS = 32,
    PYTHON_DICT_VALUES = 40,
    PYTHON_TYPE_OBJECT_SIZE = 32,
    PYTHON_TYPE_DICT_OFFSET = 288,
    PYTHON_MANAGED_DICT = -24,
    PYTHON_THREAD_INTERPRETER = 16,
    PYTHON_GIL_HOLDER = 8,
    PYTHON_GIL_IS_LOCKED = 16,
    PYTHON_GIL_SWITCHES = 24,
    PYTHON_GIL_CONDITION = 32,
};

/* A field that a version lacks is 0. */
struct python_layout {
    uint16_t minor;
    /* From 3.13 on these four move between releases. They are then the offsets, in _PyRuntime, of
     * the numbers in its own table for debuggers. */
    uint16_t first_interpreter, next_interpreter, first_thread, modules;
    uint16_t gil; /* in _PyRuntime; from 3.12 on, of a pointer in the interpreter */
    uint16_t next_thread, thread_id, thread_native_id;
    uint16_t thread_frame; /* in 3.11 and 3.12 it leads to a _PyCFrame */
    uint16_t cframe_frame, cframe_previous;
    uint16_t frame_previous, frame_code, frame_instruction, frame_owner, frame_is_entry;
    uint16_t code_file, code_name, code_lines, code_first_line;
    uint16_t code_instructions, code_first_traceable, code_version;
    uint16_t ascii_data, unicode_data;
    uint16_t keys_count, keys_indices, type_keys;
};

/* What the symbols that an interpreter exports say of it. */
struct python_build {
    uint32_t version; /* Py_Version, which came with 3.11; or 0 */
    /* Bytes, since they may come from an agent's record. */
    uint8_t has_3_9_symbol, has_3_10_symbol;
    uint8_t is_free_threaded;  /* its objects have another header */
    uint8_t traces_references; /* likewise, before 3.13 */
};

/* 0 for one that is older than 3.9. */
unsigned python_minor_version(struct python_build build);
/* NULL for a build that we cannot read. */
const struct python_layout *python_layout_of(struct python_build build);

#endif
