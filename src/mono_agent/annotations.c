#include "mono_agent/annotations.h"

#include <stdio.h>
#include <string.h>

#include "mono_agent/mono_api.h"
#include "mono_agent/protocol.h"

enum { FIELD_STATIC = 0x10, FIELD_LITERAL = 0x40, FIELD_IN_FILE = 0x100, LONGEST_NAME = 512 };

/* Of all that the log profiler records, only a root carries a pointer and a text of our choice.
 * This one is empty, and always the same, so it keeps nothing alive. */
static void annotate(void *key, const char *text)
{
    static void *empty_root;
    mono_gc_register_root((char *)&empty_root, 0, NULL, 0, key, text);
}

static void annotate_throw(void *unused, MonoObject *exception)
{
    (void)unused;
    annotate(mono_object_get_vtable(exception), MONO_THROWN_MARK);
}

static void annotate_static_fields(void *unused, MonoVTable *vtable)
{
    (void)unused;
    char *data = mono_vtable_get_static_field_data(vtable);
    void *next = NULL;
    for (MonoClassField *field;
         data && (field = mono_class_get_fields(mono_vtable_class(vtable), &next));) {
        const uint32_t flags = mono_field_get_flags(field), offset = mono_field_get_offset(field);
        /* Each thread has its own copy of one with no offset. */
        if ((flags & (FIELD_STATIC | FIELD_LITERAL | FIELD_IN_FILE)) != FIELD_STATIC ||
            offset == UINT32_MAX)
            continue;
        char text[LONGEST_NAME];
        snprintf(text, sizeof text, MONO_FIELD_MARK "%s", mono_field_get_name(field));
        annotate(data + offset, text);
    }
}

void start_annotations(const char *options)
{
    if (!mono_profiler_set_vtable_loaded_callback || !mono_gc_register_root ||
        !mono_vtable_get_static_field_data || !mono_vtable_class || !mono_object_get_vtable)
        return;
    if (strstr(options, "exception"))
        mono_profiler_set_exception_throw_callback(mono_profiler_create(NULL), annotate_throw);
    if (strstr(options, "heapshot"))
        mono_profiler_set_vtable_loaded_callback(mono_profiler_create(NULL),
                                                 annotate_static_fields);
}
