#include "agent/shared/python_frames.h"

#include "agent/shared/python_lines.h"

#define SLOT(table, key) (&(table)[mix(0, key) % (sizeof(table) / sizeof *(table))])

/* It holds all that we read of a frame or a code object, in any version. */
enum { COPY_SIZE = 200 };
/* Owners of a frame. Those from the second on are the interpreter's marks of an entry. */
enum { OWNED_BY_GENERATOR = 1, FIRST_MARK_OWNER = 3 };
/* 3.14 keeps a flag in the pointer to a frame's code. */
enum { POINTER_FLAG = 1 };

union object_copy {
    uint64_t words[COPY_SIZE / 8];
    int32_t numbers[COPY_SIZE / 4];
    uint8_t bytes[COPY_SIZE];
};

struct copied_frame {
    uint64_t address;
    union object_copy copy;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Leaves `text` after its NUL. */
static uint64_t mix_text(uint64_t hash, char **text)
{
    do
        hash = mix(hash, (uint8_t) * *text);
    while (*(*text)++);
    return hash;
}

/* Fills in the reader's `function`. Returns its size, or 0. */
static size_t read_function(struct python_reader *reader, const struct python_memory *memory,
                            const struct python_code *code)
{
    char *text = reader->function.text;
    if (!python_string(memory, code->name, text, PYTHON_NAME_SIZE))
        return 0;
    const uint64_t hash = mix_text(mix(1, code->first_line), &text);
    if (!python_string(memory, code->file, text, PYTHON_PATH_SIZE))
        return 0;
    reader->function.head = (struct python_function){mix_text(hash, &text), code->first_line};
    return (size_t)(text - (char *)&reader->function);
}

/* Another code object can take its address, and so can its strings. From 3.12 on each has a number
 * of its own. Before that, only the text of its name and file tells them apart. */
static const struct python_code *read_code(struct python_reader *reader,
                                           const struct python_memory *memory, uint64_t address)
{
    const struct python_layout *layout = memory->layout;
    struct python_code *code = SLOT(reader->codes, address);
    if (code->address == address && code->walk == reader->walk)
        return code;
    union object_copy copy;
    const size_t size = layout->code_first_traceable
                            ? layout->code_first_traceable + sizeof(int32_t)
                            : layout->code_lines + sizeof(uint64_t);
    if (!python_read(memory, address, &copy, size) ||
        copy.words[PYTHON_OBJECT_TYPE / 8] != memory->code_type)
        return NULL;
    *code = (struct python_code){.name = copy.words[layout->code_name / 8],
                                 .file = copy.words[layout->code_file / 8],
                                 .lines = copy.words[layout->code_lines / 8],
                                 .first_line = (uint32_t)copy.numbers[layout->code_first_line / 4],
                                 .first_traceable =
                                     layout->code_first_traceable
                                         ? (uint32_t)copy.numbers[layout->code_first_traceable / 4]
                                         : 0};
    const uint32_t version =
        layout->code_version ? (uint32_t)copy.numbers[layout->code_version / 4] : 0;
    if (!version && !read_function(reader, memory, code))
        return NULL;
    code->key = mix(mix(mix(mix(mix(1, memory->identity), address), code->lines), code->name),
                    version ? version : reader->function.head.key);
    code->address = address;
    code->walk = reader->walk;
    return code;
}

static bool add_call(struct python_reader *reader, const struct python_memory *memory,
                     const struct copied_frame *frame, const struct python_code *code,
                     int64_t offset)
{
    const size_t instruction = memory->layout->frame_instruction;
    const uint64_t key = mix(code->key, (uint64_t)offset);
    struct python_place *place = SLOT(reader->places, key);
    if (place->key != key) {
        const size_t size = read_function(reader, memory, code);
        const struct python_function *function = &reader->function.head;
        uint64_t *described = SLOT(reader->described, function->key);
        if (!size ||
            (*described != function->key && !reader->describe(reader->receiver, function, size)))
            return false;
        *described = function->key;
        *place = (struct python_place){key, function->key,
                                       python_line(memory, code->lines, code->first_line, offset)};
        /* Its table could not be read this time. */
        place->key = place->line ? key : 0;
    }
    reader->frames[reader->depth++] = (struct python_frame){
        place->function, place->line, PYTHON_CALL, (uint16_t)frame->copy.numbers[instruction / 4],
        frame->address + instruction};
    return true;
}

static void add_mark(struct python_reader *reader, enum python_frame_kind kind, uint64_t address)
{
    reader->frames[reader->depth++] = (struct python_frame){address, .kind = (uint16_t)kind};
}

/* Before 3.11 each frame has a native one, and gives its instruction by number. */
static bool add_frame_object(struct python_reader *reader, const struct python_memory *memory,
                             const struct copied_frame *frame)
{
    const struct python_layout *layout = memory->layout;
    const struct python_code *code =
        read_code(reader, memory, frame->copy.words[layout->frame_code / 8]);
    const int64_t instruction = frame->copy.numbers[layout->frame_instruction / 4];
    if (!code ||
        !add_call(reader, memory, frame, code, layout->minor == 9 ? instruction : 2 * instruction))
        return false;
    add_mark(reader, PYTHON_ENTRY, 0);
    return true;
}

/* As in a traceback, one that has yet to reach its first line is left out. That also hides those
 * which the interpreter makes up. */
static bool add_interpreter_frame(struct python_reader *reader, const struct python_memory *memory,
                                  const struct copied_frame *frame)
{
    const struct python_layout *layout = memory->layout;
    const uint64_t address = frame->copy.words[layout->frame_code / 8] & ~(uint64_t)POINTER_FLAG;
    const struct python_code *code = read_code(reader, memory, address);
    const int64_t offset = (int64_t)(frame->copy.words[layout->frame_instruction / 8] - address -
                                     layout->code_instructions);
    if (!code || offset < -2 || offset > INT32_MAX)
        return false;
    return (frame->copy.bytes[layout->frame_owner] != OWNED_BY_GENERATOR &&
            offset < 2 * (int64_t)code->first_traceable) ||
           add_call(reader, memory, frame, code, offset);
}

static uint64_t innermost_frame(const struct python_memory *memory, uint64_t thread)
{
    const struct python_layout *layout = memory->layout;
    const uint64_t frame = python_word(memory, thread, layout->thread_frame);
    return layout->cframe_previous ? python_word(memory, frame, layout->cframe_frame) : frame;
}

bool python_has_frames(const struct python_memory *memory, uint64_t thread)
{
    return innermost_frame(memory, thread);
}

static bool add_frames(struct python_reader *reader, const struct python_memory *memory,
                       uint64_t thread)
{
    const struct python_layout *layout = memory->layout;
    const size_t size = layout->frame_owner ? layout->frame_owner + 1U
                                            : layout->frame_instruction + sizeof(int32_t);
    uint64_t cframe =
        layout->frame_is_entry ? python_word(memory, thread, layout->thread_frame) : 0;
    struct copied_frame frame;
    /* Frames that are left out count too, or a cycle of them would have no end. */
    uint32_t count = 0;
    for (frame.address = innermost_frame(memory, thread); frame.address;
         frame.address = frame.copy.words[layout->frame_previous / 8]) {
        if (reader->depth + 3 > MOST_PYTHON_FRAMES || ++count > MOST_PYTHON_FRAMES) {
            add_mark(reader, PYTHON_TOO_DEEP, 0);
            break;
        }
        if (!python_read(memory, frame.address, &frame.copy, size))
            return false;
        if (layout->frame_owner && frame.copy.bytes[layout->frame_owner] >= FIRST_MARK_OWNER)
            add_mark(reader, PYTHON_ENTRY, frame.address);
        else if (!(layout->frame_owner ? add_interpreter_frame : add_frame_object)(reader, memory,
                                                                                   &frame))
            return false;
        if (layout->frame_is_entry && frame.copy.bytes[layout->frame_is_entry]) {
            add_mark(reader, PYTHON_ENTRY, cframe);
            cframe = python_word(memory, cframe, layout->cframe_previous);
        }
    }
    return true;
}

uint32_t python_walk(struct python_reader *reader, const struct python_memory *memory,
                     uint64_t thread)
{
    reader->walk++;
    reader->depth = 0;
    if (!add_frames(reader, memory, thread))
        reader->depth = 0;
    return reader->depth;
}
