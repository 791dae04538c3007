#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "symbols/unwind.h"

#include <cmocka.h>

enum { CODE = 0x7000, CODE_SIZE = 11, MOVED = 0x9000, FRAME_WORDS = 9 };

/* The code takes 72 bytes of the stack with its first four, and keeps no frame pointer. */
static const char eh_frame[] = "\x14\0\0\0"
                               "\0\0\0\0"
                               "\x01zR\0\x01\x78\x10\x01\x1b"
                               "\x0c\x07\x08\x90\x01\0\0"
                               "\x14\0\0\0"
                               "\x1c\0\0\0"
                               "\xd0\xff\xff\xff"
                               "\x0b\0\0\0"
                               "\0"
                               "\x44\x0e\x50\0\0\0\0";

static void add_words(struct text *dump, const uint64_t *words, size_t count)
{
    text_add_n(dump, (const char *)words, count * sizeof *words);
}

static uint64_t record(uint32_t kind, uint64_t size)
{
    return size << 32 | kind;
}

static struct jit *read_dump(void)
{
    const uint64_t table_size = sizeof eh_frame - 1, header_size = 24;
    struct text dump = {0};
    add_words(&dump, (uint64_t[]){record(0x4A695444, 1), record(40, 62), 0, 0, 0}, 5);
    add_words(&dump,
              (uint64_t[]){record(4, 40 + table_size + header_size), 1, table_size + header_size,
                           header_size, 0},
              5);
    text_add_n(&dump, eh_frame, table_size);
    add_words(&dump, (uint64_t[3]){0}, 3);
    add_words(&dump, (uint64_t[]){record(0, 64), 1, 0, CODE, CODE, CODE_SIZE, 1, 'f'}, 8);
    add_words(&dump, (uint64_t[]){record(0, 64), 1, 0, CODE + 64, CODE + 64, CODE_SIZE, 2, 'g'}, 8);
    add_words(&dump, (uint64_t[]){record(1, 64), 2, 0, MOVED, CODE, MOVED, CODE_SIZE, 1}, 8);
    char *path = format_string("%s/jit-XXXXXX", temporary_folder());
    const int fd = mkstemp(path);
    assert_int_equal(write(fd, dump.data, dump.length), dump.length);
    struct jit *jit = jit_new(geteuid());
    jit_add_file(jit, JIT_DUMP, path);
    jit_refresh(jit);
    close(fd);
    unlink(path);
    free(path);
    text_free(&dump);
    return jit;
}

/* 0 if it is not found. */
static uint64_t caller_of(const struct jit *jit, uint64_t pc)
{
    static const uint64_t stack[] = {[0] = 0xaaaa, [FRAME_WORDS] = 0xbbbb};
    const struct unwind_machine *machine = &unwind_x86_64;
    struct unwind_state state = {.machine = machine,
                                 .stack = {(const uint8_t *)stack, sizeof stack, 0, false, false},
                                 .stack_address = 0x100000};
    state.registers[machine->sp] = state.stack_address;
    state.registers[machine->pc] = pc;
    struct unwinder *unwinder = unwinder_new();
    const unwind_rule_id rule = unwinder_jit_rule(unwinder, machine, jit_lookup(jit, pc, 2), pc);
    const enum unwind_result result = unwinder_step(unwinder, rule, &state);
    unwinder_free(unwinder);
    return result == UNWIND_CALLER ? state.registers[machine->pc] : 0;
}

static void an_unwinding_record_serves_the_code_that_follows_it(void **state)
{
    (void)state;
    struct jit *jit = read_dump();
    assert_int_equal(caller_of(jit, CODE), 0xaaaa);
    assert_int_equal(caller_of(jit, CODE + 5), 0xbbbb);
    assert_int_equal(caller_of(jit, MOVED + 5), 0xbbbb);
    assert_int_equal(caller_of(jit, CODE + 64 + 5), 0);
    jit_free(jit);
}

static void write_map(int fd, const char *text)
{
    assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
}

/* Java lists its code by address each time, so new lines are not at the end. */
static void a_map_that_is_written_anew_is_read_whole(void **state)
{
    (void)state;
    char *path = format_string("%s/perf-XXXXXX", temporary_folder());
    const int fd = mkstemp(path);
    struct jit *jit = jit_new(0);
    jit_add_file(jit, JIT_MAP, path);
    write_map(fd, "2000 10 older\n");
    assert_true(jit_refresh(jit));
    assert_false(jit_refresh(jit));
    write_map(fd, "1000 10 newer\n2000 10 older\n");
    assert_true(jit_refresh(jit));
    const struct jit_symbol *found = jit_lookup(jit, 0x1008, 0);
    assert_string_equal(found ? found->name : "", "newer");
    jit_free(jit);
    unlink(path);
    close(fd);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unwinding_record_serves_the_code_that_follows_it),
        cmocka_unit_test(a_map_that_is_written_anew_is_read_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
