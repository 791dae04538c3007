#include "load/mlpd/layouts.h"

#include "load/mlpd/decoder.h"

/* clang-format off */
#define INTO(code, member) {code, offsetof(struct mono_event, member)}
#define B(member) INTO(FIELD_BYTE, member)
#define U(member) INTO(FIELD_UNSIGNED, member)
#define S(member) INTO(FIELD_SIGNED, member)
#define M(member) INTO(FIELD_METHOD, member)
#define P(member) INTO(FIELD_POINTER, member)
#define O(member) INTO(FIELD_OBJECT, member)
#define T         {FIELD_TIME, TO_NOWHERE}
#define SKIP_B    {FIELD_BYTE, TO_NOWHERE}
#define SKIP_U    {FIELD_UNSIGNED, TO_NOWHERE}
#define SKIP_S    {FIELD_SIGNED, TO_NOWHERE}
#define LIST_B    {FIELD_BYTE, TO_LIST}
#define LIST_U    {FIELD_UNSIGNED, TO_LIST}
#define LIST_M    {FIELD_METHOD, TO_LIST}
#define LIST_P    {FIELD_POINTER, TO_LIST}
#define LIST_O    {FIELD_OBJECT, TO_LIST}
#define NAME      {FIELD_NAME, 0}
#define TEXT      TEXTS(1)
#define TEXTS(n)      {FIELD_SKIP_TEXTS, n}
#define NUMBERS(n)    {FIELD_SKIP_NUMBERS, n}
#define NAME_IF(what) {FIELD_NAME_IF, what}
#define REPEAT(n)     {FIELD_REPEAT, n}
#define COUNTER_DEFINITIONS(code) {FIELD_COUNTER_DEFINITIONS, FIELD_##code}
#define COUNTER_VALUES(code)      {FIELD_COUNTER_VALUES, FIELD_##code}

/* A backtrace fills the list with methods, outermost first. */
#define OLD_BT     SKIP_U, U(count), REPEAT(1), LIST_P
#define BT         U(count), REPEAT(1), LIST_M
#define REFERENCES U(count), REPEAT(2), SKIP_U, LIST_O
#define ADDRESSES  U(count), REPEAT(1), LIST_P
#define OLD_FRAMES U(count), REPEAT(3), LIST_M, SKIP_S, SKIP_S
#define FRAMES     U(count), REPEAT(1), LIST_M

/* First byte, metadata kind, first and last version, event, fields. */
static const struct layout layouts[] = {
    {0x00, 0,  4, 17, EVENT_ALLOC,         {T, P(id), O(object), U(size)}},
    {0x10, 0,  4, 12, EVENT_ALLOC,         {T, P(id), O(object), U(size), OLD_BT}},
    {0x10, 0, 13, 17, EVENT_ALLOC,         {T, P(id), O(object), U(size), BT}},

    {0x11, 0,  4, 12, EVENT_GC_PHASE,      {T, U(what), U(generation)}},
    {0x11, 0, 13, 17, EVENT_GC_PHASE,      {T, B(what), B(generation)}},
    {0x21, 0,  4, 17, EVENT_GC_RESIZE,     {T, U(size)}},
    /* The list holds pairs: an object's old address and its new one. */
    {0x31, 0,  4, 17, EVENT_GC_MOVES,      {T, U(count), REPEAT(1), LIST_O}},
    {0x41, 0,  4, 17, EVENT_HANDLE_NEW,    {T, U(what), SKIP_U, SKIP_S}},
    {0x51, 0,  4, 17, EVENT_HANDLE_FREE,   {T, U(what), SKIP_U}},
    {0x61, 0, 11, 12, EVENT_HANDLE_NEW,    {T, U(what), SKIP_U, SKIP_S, OLD_BT}},
    {0x61, 0, 13, 17, EVENT_HANDLE_NEW,    {T, U(what), SKIP_U, SKIP_S, BT}},
    {0x71, 0, 11, 12, EVENT_HANDLE_FREE,   {T, U(what), SKIP_U, OLD_BT}},
    {0x71, 0, 13, 17, EVENT_HANDLE_FREE,   {T, U(what), SKIP_U, BT}},
    {0x81, 0, 13, 17, EVENT_OTHER,         {T}},
    {0x91, 0, 13, 17, EVENT_OTHER,         {T}},
    {0xa1, 0, 13, 17, EVENT_FINALIZE,      {T, O(object)}},
    {0xb1, 0, 13, 17, EVENT_OTHER,         {T, O(object)}},

    /* Metadata, after its time and kind: classes, images, assemblies, domains, threads, contexts
     * and vtables. */
    {0x22, 1,  4, 12, EVENT_CLASS,         {P(id), P(owner), SKIP_U, NAME}},
    {0x22, 1, 13, 17, EVENT_CLASS,         {P(id), P(owner), NAME}},
    {0x42, 1, 11, 12, EVENT_OTHER,         {P(id), SKIP_S, SKIP_U, NAME}},
    {0x42, 1, 13, 13, EVENT_OTHER,         {P(id), SKIP_S, NAME}},
    {0x22, 2,  4, 12, EVENT_IMAGE,         {P(id), SKIP_U, NAME}},
    {0x22, 2, 13, 15, EVENT_IMAGE,         {P(id), NAME}},
    {0x22, 2, 16, 17, EVENT_IMAGE,         {P(id), NAME, TEXT}},
    {0x42, 2, 11, 12, EVENT_OTHER,         {P(id), SKIP_U, NAME}},
    {0x42, 2, 13, 17, EVENT_OTHER,         {P(id), NAME}},
    {0x22, 3, 11, 12, EVENT_ASSEMBLY,      {P(id), SKIP_U, NAME}},
    {0x22, 3, 13, 13, EVENT_ASSEMBLY,      {P(id), NAME}},
    {0x22, 3, 14, 17, EVENT_ASSEMBLY,      {P(id), SKIP_S, NAME}},
    {0x42, 3, 11, 12, EVENT_OTHER,         {P(id), SKIP_U, NAME}},
    {0x42, 3, 13, 13, EVENT_OTHER,         {P(id), NAME}},
    {0x42, 3, 14, 17, EVENT_OTHER,         {P(id), SKIP_S, NAME}},
    {0x02, 4, 11, 12, EVENT_OTHER,         {P(id), SKIP_U, NAME}},
    {0x02, 4, 13, 17, EVENT_OTHER,         {P(id), NAME}},
    {0x22, 4, 11, 12, EVENT_DOMAIN,        {P(id), SKIP_U}},
    {0x22, 4, 13, 17, EVENT_DOMAIN,        {P(id)}},
    {0x42, 4, 11, 12, EVENT_DOMAIN_UNLOAD, {P(id), SKIP_U}},
    {0x42, 4, 13, 17, EVENT_DOMAIN_UNLOAD, {P(id)}},
    {0x02, 5,  4, 12, EVENT_THREAD_NAME,   {P(thread), SKIP_U, NAME}},
    {0x02, 5, 13, 17, EVENT_THREAD_NAME,   {P(thread), NAME}},
    {0x22, 5, 11, 12, EVENT_THREAD_START,  {P(thread), SKIP_U}},
    {0x22, 5, 13, 17, EVENT_THREAD_START,  {P(thread)}},
    {0x42, 5, 11, 12, EVENT_THREAD_END,    {P(thread), SKIP_U}},
    {0x42, 5, 13, 17, EVENT_THREAD_END,    {P(thread)}},
    {0x22, 6, 11, 12, EVENT_OTHER,         {P(id), SKIP_U, P(domain)}},
    {0x22, 6, 13, 17, EVENT_OTHER,         {P(id), P(domain)}},
    {0x42, 6, 11, 12, EVENT_OTHER,         {P(id), SKIP_U, P(domain)}},
    {0x42, 6, 13, 17, EVENT_OTHER,         {P(id), P(domain)}},
    {0x22, 7, 15, 17, EVENT_VTABLE,        {P(id), P(domain), P(owner)}},

    {0x13, 0,  4, 17, EVENT_LEAVE,         {T, M(id)}},
    {0x23, 0,  4, 17, EVENT_ENTER,         {T, M(id)}},
    {0x33, 0,  4, 17, EVENT_LEAVE,         {T, M(id)}},
    {0x43, 0,  4, 17, EVENT_JIT,           {T, M(id), P(address), U(size), NAME}},

    {0x04, 0,  4, 17, EVENT_THROW,         {T, O(object)}},
    {0x84, 0,  4, 12, EVENT_THROW,         {T, O(object), OLD_BT}},
    {0x84, 0, 13, 17, EVENT_THROW,         {T, O(object), BT}},
    {0x14, 0,  4, 12, EVENT_CLAUSE,        {T, U(what), SKIP_U, M(id)}},
    {0x14, 0, 13, 13, EVENT_CLAUSE,        {T, B(what), SKIP_U, M(id)}},
    {0x14, 0, 14, 17, EVENT_CLAUSE,        {T, B(what), SKIP_U, M(id), O(object)}},

    {0x15, 0,  4, 13, EVENT_LOCK_WAIT,     {T, O(object)}},
    {0x95, 0,  4, 12, EVENT_LOCK_WAIT,     {T, O(object), OLD_BT}},
    {0x95, 0, 13, 13, EVENT_LOCK_WAIT,     {T, O(object), BT}},
    {0x25, 0,  4, 13, EVENT_LOCK_GOT,      {T, O(object)}},
    {0x35, 0,  4, 13, EVENT_LOCK_FAILED,   {T, O(object)}},
    {0x05, 0, 14, 17, EVENT_LOCK,          {T, B(what), O(object)}},
    {0x85, 0, 14, 17, EVENT_LOCK,          {T, B(what), O(object), BT}},

    {0x06, 0,  4, 17, EVENT_HEAP_BEGIN,    {T}},
    {0x16, 0,  4, 17, EVENT_HEAP_END,      {T}},
    /* The list holds its references. */
    {0x26, 0,  4, 12, EVENT_HEAP_OBJECT,   {O(object), P(id), U(size), REFERENCES}},
    {0x26, 0, 13, 15, EVENT_HEAP_OBJECT,   {T, O(object), P(id), U(size), REFERENCES}},
    {0x26, 0, 16, 17, EVENT_HEAP_OBJECT,   {T, O(object), P(id), U(size), SKIP_B, REFERENCES}},
    /* The list holds pairs: an object and its kind of root, or a slot and its object. */
    {0x36, 0,  4, 12, EVENT_TYPED_ROOTS,   {U(count), SKIP_U, REPEAT(3), LIST_O, LIST_U, SKIP_U}},
    {0x36, 0, 13, 13, EVENT_TYPED_ROOTS,   {T, U(count), SKIP_U, REPEAT(3), LIST_O, LIST_B, SKIP_U}},
    {0x36, 0, 14, 14, EVENT_TYPED_ROOTS,   {T, U(count), SKIP_U, REPEAT(3), LIST_O, LIST_U, SKIP_U}},
    {0x36, 0, 15, 17, EVENT_SLOT_ROOTS,    {T, U(count), REPEAT(2), LIST_P, LIST_O}},
    {0x46, 0, 15, 17, EVENT_ROOT_ADD,      {T, P(address), U(size), B(what), P(owner), NAME}},
    {0x56, 0, 15, 17, EVENT_ROOT_REMOVE,   {T, P(address)}},

    /* The list holds the addresses, then from version 6 `count` methods, innermost first. */
    {0x07, 0,  4,  5, EVENT_SAMPLE,        {U(what), U(when), ADDRESSES}},
    {0x07, 0,  6, 10, EVENT_SAMPLE,        {U(what), U(when), ADDRESSES, OLD_FRAMES}},
    {0x07, 0, 11, 12, EVENT_SAMPLE,        {U(what), U(when), P(thread), ADDRESSES, OLD_FRAMES}},
    {0x07, 0, 13, 13, EVENT_SAMPLE,        {T, B(what), P(thread), ADDRESSES, FRAMES}},
    {0x07, 0, 14, 17, EVENT_SAMPLE,        {T, P(thread), ADDRESSES, FRAMES}},
    {0x17, 0,  4, 12, EVENT_SYMBOL,        {P(address), U(size), NAME}},
    {0x17, 0, 13, 17, EVENT_SYMBOL,        {T, P(address), U(size), NAME}},
    {0x27, 0,  4, 13, EVENT_BINARY,        {T, S(address), SKIP_U, U(size), NAME}},
    {0x27, 0, 14, 15, EVENT_BINARY,        {T, P(address), SKIP_U, U(size), NAME}},
    {0x37, 0,  5, 12, EVENT_COUNTERS,      {COUNTER_DEFINITIONS(UNSIGNED)}},
    {0x37, 0, 13, 14, EVENT_COUNTERS,      {T, COUNTER_DEFINITIONS(BYTE)}},
    {0x37, 0, 15, 17, EVENT_COUNTERS,      {T, COUNTER_DEFINITIONS(UNSIGNED)}},
    {0x47, 0,  5, 12, EVENT_COUNTERS,      {SKIP_U, COUNTER_VALUES(UNSIGNED)}},
    {0x47, 0, 13, 14, EVENT_COUNTERS,      {T, COUNTER_VALUES(BYTE)}},
    {0x47, 0, 15, 17, EVENT_COUNTERS,      {T, COUNTER_VALUES(UNSIGNED)}},

    {0x18, 0,  8, 12, EVENT_CODE_BUFFER,   {T, U(what), P(address), U(size), NAME_IF(6)}},
    {0x18, 0, 13, 13, EVENT_CODE_BUFFER,   {T, B(what), P(address), U(size), NAME_IF(6)}},
    {0x18, 0, 14, 17, EVENT_CODE_BUFFER,   {T, B(what), P(address), U(size), NAME_IF(5)}},

    /* Coverage of assemblies, methods, statements and classes. */
    {0x09, 0, 10, 12, EVENT_OTHER,         {TEXTS(3), NUMBERS(3)}},
    {0x09, 0, 13, 15, EVENT_OTHER,         {T, TEXTS(3), NUMBERS(3)}},
    {0x19, 0, 10, 12, EVENT_OTHER,         {TEXTS(5), NUMBERS(3)}},
    {0x19, 0, 13, 15, EVENT_OTHER,         {T, TEXTS(5), NUMBERS(3)}},
    {0x29, 0, 10, 12, EVENT_OTHER,         {NUMBERS(5)}},
    {0x29, 0, 13, 15, EVENT_OTHER,         {T, NUMBERS(5)}},
    {0x39, 0, 10, 12, EVENT_OTHER,         {TEXTS(2), NUMBERS(3)}},
    {0x39, 0, 13, 15, EVENT_OTHER,         {T, TEXTS(2), NUMBERS(3)}},

    {0x0a, 0, 13, 17, EVENT_SYNC,          {T, B(what)}},
    {0x1a, 0, 16, 17, EVENT_OTHER,         {T, TEXT}},
};
/* clang-format on */

void mlpd_index_layouts(layout_index index, unsigned version)
{
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
        if (layout->first_version <= version && version <= layout->last_version)
            index[layout->metadata_kind][layout->byte] = layout;
}
