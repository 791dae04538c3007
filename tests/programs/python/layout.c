/* Built with one Python's headers, it prints that version's row of our table, and fails if the
 * table differs. */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

#include "agent/shared/python_layout.h"

#define SAME(ours, type, member) _Static_assert(ours == offsetof(type, member), #ours)
SAME(PYTHON_OBJECT_TYPE, PyObject, ob_type);
SAME(PYTHON_OBJECT_LENGTH, PyVarObject, ob_size);
SAME(PYTHON_OBJECT_LENGTH, PyASCIIObject, length);
SAME(PYTHON_BYTES_DATA, PyBytesObject, ob_sval);
SAME(PYTHON_STRING_STATE, PyASCIIObject, state);
SAME(PYTHON_DICT_KEYS, PyDictObject, ma_keys);
SAME(PYTHON_DICT_VALUES, PyDictObject, ma_values);
SAME(PYTHON_TYPE_DICT_OFFSET, PyTypeObject, tp_dictoffset);
SAME(PYTHON_TYPE_OBJECT_SIZE, PyTypeObject, tp_basicsize);
SAME(PYTHON_THREAD_INTERPRETER, PyThreadState, interp);
SAME(PYTHON_GIL_HOLDER, struct _gil_runtime_state, last_holder);
SAME(PYTHON_GIL_IS_LOCKED, struct _gil_runtime_state, locked);
SAME(PYTHON_GIL_SWITCHES, struct _gil_runtime_state, switch_number);
SAME(PYTHON_GIL_CONDITION, struct _gil_runtime_state, cond);

static int differences;

static void compare(const char *field, size_t ours, size_t theirs)
{
    printf(".%s = %zu, ", field, theirs);
    if (ours != theirs)
        differences += fprintf(stderr, "%s is %zu, not %zu\n", field, theirs, ours) > 0;
}

#define VALUE(field, value) compare(#field, layout ? layout->field : 0, value)
#define FIELD(field, type, member) VALUE(field, offsetof(type, member))

int main(void)
{
    const struct python_layout *layout =
        python_layout_of((struct python_build){.version = PY_VERSION_HEX});
    VALUE(minor, PY_MINOR_VERSION);
#if PY_MINOR_VERSION >= 13
    FIELD(first_interpreter, _PyRuntimeState, debug_offsets.runtime_state.interpreters_head);
    FIELD(next_interpreter, _PyRuntimeState, debug_offsets.interpreter_state.next);
    FIELD(first_thread, _PyRuntimeState, debug_offsets.interpreter_state.threads_head);
    FIELD(modules, _PyRuntimeState, debug_offsets.interpreter_state.imports_modules);
    FIELD(thread_frame, PyThreadState, current_frame);
    FIELD(frame_code, _PyInterpreterFrame, f_executable);
    FIELD(frame_instruction, _PyInterpreterFrame, instr_ptr);
#else
    FIELD(first_interpreter, _PyRuntimeState, interpreters.head);
    FIELD(next_interpreter, PyInterpreterState, next);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    FIELD(first_thread, PyInterpreterState, threads.head);
    FIELD(thread_frame, PyThreadState, cframe);
    FIELD(cframe_frame, _PyCFrame, current_frame);
    FIELD(cframe_previous, _PyCFrame, previous);
    FIELD(frame_code, _PyInterpreterFrame, f_code);
    FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#endif
#if PY_MINOR_VERSION == 11
    FIELD(frame_is_entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION == 12
    FIELD(modules, PyInterpreterState, imports.modules);
#endif
#if PY_MINOR_VERSION >= 12
    FIELD(gil, PyInterpreterState, ceval.gil);
    FIELD(code_version, PyCodeObject, co_version);
#else
    FIELD(modules, PyInterpreterState, modules);
    FIELD(gil, _PyRuntimeState, ceval.gil);
#endif
    FIELD(next_thread, PyThreadState, next);
    FIELD(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 11
    FIELD(thread_native_id, PyThreadState, native_thread_id);
    FIELD(frame_previous, _PyInterpreterFrame, previous);
    FIELD(frame_owner, _PyInterpreterFrame, owner);
    FIELD(code_name, PyCodeObject, co_qualname);
    FIELD(code_instructions, PyCodeObject, co_code_adaptive);
    FIELD(code_first_traceable, PyCodeObject, _co_firsttraceable);
    FIELD(keys_count, PyDictKeysObject, dk_nentries);
    FIELD(keys_indices, PyDictKeysObject, dk_indices);
    FIELD(type_keys, PyHeapTypeObject, ht_cached_keys);
#else
    FIELD(first_thread, PyInterpreterState, tstate_head);
    FIELD(thread_frame, PyThreadState, frame);
    FIELD(frame_previous, PyFrameObject, f_back);
    FIELD(frame_code, PyFrameObject, f_code);
    FIELD(frame_instruction, PyFrameObject, f_lasti);
    FIELD(code_name, PyCodeObject, co_name);
    /* No header has a dict's keys: a count, a size, a function and another count come first. */
    VALUE(keys_count, 4 * sizeof(void *));
    VALUE(keys_indices, 5 * sizeof(void *));
#endif
#if PY_MINOR_VERSION >= 10
    FIELD(code_lines, PyCodeObject, co_linetable);
#else
    FIELD(code_lines, PyCodeObject, co_lnotab);
#endif
    FIELD(code_file, PyCodeObject, co_filename);
    FIELD(code_first_line, PyCodeObject, co_firstlineno);
    VALUE(ascii_data, sizeof(PyASCIIObject));
    VALUE(unicode_data, sizeof(PyCompactUnicodeObject));
    puts("");
    return differences;
}
#else
#include <stdio.h>

int main(void)
{
    fputs("Python's headers are not on the include path.\n", stderr);
    return 1;
}
#endif
