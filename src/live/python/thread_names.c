/* A thread's name is sys.modules["threading"]._active[ident]._name. */
#include "live/python/thread_names.h"

#include <string.h>

enum { MOST_ENTRIES = 1 << 14, WORD = sizeof(uint64_t), LONGEST_KEY = 32 };

/* Where the entries of a dict, or the attributes of an object, are. */
struct dict_entries {
    const struct python_memory *memory;
    uint64_t keys; /* of the first entry. Its value follows it, unless `values` has them all */
    uint64_t values, count, stride;
};

/* The entries follow a hash table of their numbers. Each starts with its hash, except from 3.11 on
 * where all the keys are strings. */
static struct dict_entries entries_of_keys(const struct python_memory *memory, uint64_t keys,
                                           uint64_t values)
{
    const struct python_layout *layout = memory->layout;
    const uint64_t size = python_word(memory, keys, WORD),
                   count = python_word(memory, keys, layout->keys_count);
    uint64_t table_size = size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
    bool has_hashes = true;
    if (layout->minor >= 11) {
        /* There the word is three bytes: two logarithms, and the kind of keys. */
        table_size = UINT64_C(1) << (size >> 8 & 63);
        has_hashes = !(size >> 16 & 0xff);
        /* 3.13 has a header of one word. */
        values += values && layout->minor >= 13 ? WORD : 0;
    }
    return (struct dict_entries){
        memory, keys + layout->keys_indices + table_size + (has_hashes ? WORD : 0), values,
        count < MOST_ENTRIES ? count : MOST_ENTRIES, (uint64_t)(has_hashes ? 3 : 2) * WORD};
}

static struct dict_entries entries_of_dict(const struct python_memory *memory, uint64_t dict)
{
    return entries_of_keys(memory, python_word(memory, dict, PYTHON_DICT_KEYS),
                           python_word(memory, dict, PYTHON_DICT_VALUES));
}

/* From 3.11 on an object seldom has a dict. Its values are in an array, and its type has the keys.
 * The words before the object say which. */
static struct dict_entries attributes_of(const struct python_memory *memory, uint64_t object)
{
    const struct python_layout *layout = memory->layout;
    const uint64_t type = python_word(memory, object, PYTHON_OBJECT_TYPE);
    if (layout->minor < 11)
        return entries_of_dict(
            memory,
            python_word(memory, object, python_word(memory, type, PYTHON_TYPE_DICT_OFFSET)));
    const uint64_t dict = python_word(memory, object, (uint64_t)PYTHON_MANAGED_DICT);
    if (dict && dict % 2 == 0)
        return entries_of_dict(memory, dict);
    const uint64_t values =
        layout->minor == 11   ? python_word(memory, object, (uint64_t)(PYTHON_MANAGED_DICT - WORD))
        : layout->minor == 12 ? dict + 1
                              : object + python_word(memory, type, PYTHON_TYPE_OBJECT_SIZE);
    return entries_of_keys(memory, python_word(memory, type, layout->type_keys), values);
}

static uint64_t key_at(const struct dict_entries *entries, uint64_t i)
{
    return python_word(entries->memory, entries->keys, i * entries->stride);
}

static uint64_t value_at(const struct dict_entries *entries, uint64_t i)
{
    return entries->values
               ? python_word(entries->memory, entries->values, i * WORD)
               : python_word(entries->memory, entries->keys, i * entries->stride + WORD);
}

static uint64_t find_by_name(struct dict_entries entries, const char *name)
{
    for (uint64_t i = 0; i < entries.count; i++) {
        char key[LONGEST_KEY];
        if (key_at(&entries, i) &&
            python_string(entries.memory, key_at(&entries, i), key, sizeof key) &&
            strcmp(key, name) == 0)
            return value_at(&entries, i);
    }
    return 0;
}

/* Its digits have 30 bits. From 3.12 on, three bits of flags are below their count. */
static uint64_t integer_at(const struct python_memory *memory, uint64_t object)
{
    uint32_t digits[3] = {0};
    const uint64_t count =
        python_word(memory, object, PYTHON_OBJECT_LENGTH) >> (memory->layout->minor >= 12 ? 3 : 0);
    if (count > 3 ||
        !python_read(memory, object + PYTHON_INTEGER_DIGITS, digits, count * sizeof *digits))
        return 0;
    return digits[0] | (uint64_t)digits[1] << 30 | (uint64_t)digits[2] << 60;
}

uint64_t find_active_threads(const struct python_interpreter *python)
{
    const struct python_memory *memory = &python->memory;
    const uint64_t modules = python_word(memory, interpreter_main(python), python->modules),
                   module = find_by_name(entries_of_dict(memory, modules), "threading");
    return find_by_name(entries_of_dict(memory, python_word(memory, module, PYTHON_MODULE_DICT)),
                        "_active");
}

bool read_thread_name(const struct python_interpreter *python, uint64_t active_threads,
                      uint64_t state, char name[PYTHON_THREAD_NAME_SIZE])
{
    const struct python_memory *memory = &python->memory;
    const uint64_t id = python_word(memory, state, memory->layout->thread_id);
    const struct dict_entries threads = entries_of_dict(memory, active_threads);
    for (uint64_t i = 0; id && i < threads.count; i++)
        if (integer_at(memory, key_at(&threads, i)) == id)
            return python_string(
                       memory, find_by_name(attributes_of(memory, value_at(&threads, i)), "_name"),
                       name, PYTHON_THREAD_NAME_SIZE) &&
                   *name;
    return false;
}
