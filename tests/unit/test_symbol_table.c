#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/system.h"
#include "symbols/disassemble.h"
#include "symbols/jit.h"
#include "symbols/symbol_text.h"

#include <cmocka.h>

static int open_set(void **state)
{
    *state = binaries_new(NULL);
    return 0;
}

static int close_set(void **state)
{
    binaries_free(*state);
    return 0;
}

static const char *name_at(struct binary *binary, uint64_t address)
{
    const struct symbol *symbol = binary_symbol(binary, address);
    return symbol ? symbol->name : "(gap)";
}

static uint64_t owner_at(struct binary *binary, uint64_t address)
{
    return binary_symbol_owner(binary, binary_symbol(binary, address))->address;
}

static void text_as_tools_print_it(void **state)
{
    (void)state;
    char text[] = "\xef\xbb\xbf"
                  "0000000000001000 T first\r\n"
                  "\r\n"
                  "prog:\r\n"
                  "add a line of prose\n"
                  "                 U puts@GLIBC_2.2.5\n"
                  "0000000000001100 0000000000000020 W geo::add(int, int) const  \n"
                  "0000000000001200 b counter\n"
                  "0000000000001300 t lined\t/src/a.c:12\n"
                  "ffffffffc0001000 t probe\t[snd_hda]";
    struct symbol_list list = {0};
    symbol_text_parse(text, sizeof text - 1, &list);
    assert_int_equal(list.symbols.count, 5);
    const struct listed_symbol *listed = list.symbols.items;
    assert_string_equal(listed[0].symbol.name, "first");
    assert_int_equal(listed[0].symbol.address, 0x1000);
    assert_string_equal(listed[1].symbol.name, "geo::add(int, int) const");
    assert_int_equal(listed[1].symbol.size, 0x20);
    assert_true(listed_symbol_is_code(&listed[1]));
    assert_false(listed_symbol_is_code(&listed[2]));
    assert_string_equal(listed[3].symbol.name, "lined");
    assert_null(listed[3].module);
    assert_string_equal(listed[4].module, "snd_hda");
    assert_int_equal(listed[4].symbol.address, 0xffffffffc0001000);
    ARRAY_FREE(list.symbols);
}

static void sizes_aliases_and_gaps(void **state)
{
    static const struct symbol symbols[] = {
        {0xffffffff81000010, 0, "far", false}, {0x300, 0, "early_alias", false},
        {0x100, 0x10, "sized", false},         {0x300, 0, "late_alias", false},
        {0x400, 0x100, "outer", false},        {0x480, 0x80, "inner", false}};
    struct binary *binary = binaries_from_symbols(*state, "list", symbols, COUNT_OF(symbols));
    assert_string_equal(name_at(binary, 0xff), "(gap)");
    assert_string_equal(name_at(binary, 0x10f), "sized");
    assert_string_equal(name_at(binary, 0x110), "(gap)");
    assert_string_equal(name_at(binary, 0x3ff), "late_alias");
    assert_string_equal(name_at(binary, 0x47f), "outer");
    assert_string_equal(name_at(binary, 0x480), "inner");
    assert_string_equal(name_at(binary, 0xffffffff81001fff), "far");
    assert_string_equal(name_at(binary, 0xffffffff81002000), "(gap)");
    uint64_t address;
    assert_true(binary_symbol_address(binary, "early_alias", &address));
    assert_int_equal(address, 0x300);
    assert_false(binary_mentions(binary, "early"));
}

static void clones_find_their_function(void **state)
{
    static const struct symbol symbols[] = {{0x100, 0, "only.constprop.0.cold", false},
                                            {0x200, 0, "twin.lto_priv.0.cold", false},
                                            {0x300, 0, "only.constprop.0", false},
                                            {0x400, 0, "only.constprop.1", false},
                                            {0x500, 0, "twin.lto_priv.1", false},
                                            {0x600, 0, "twin.lto_priv.0", false},
                                            {0x700, 0, "hidden", false},
                                            {0x700, 0, "shown", false},
                                            {0x800, 0, "hidden.part.0", false}};
    struct binary *binary = binaries_from_symbols(*state, "list", symbols, COUNT_OF(symbols));
    assert_int_equal(owner_at(binary, 0x100), 0x300);
    assert_int_equal(owner_at(binary, 0x300), 0x300);
    assert_int_equal(owner_at(binary, 0x400), 0x300);
    assert_int_equal(owner_at(binary, 0x200), 0x600);
    assert_int_equal(owner_at(binary, 0x500), 0x500);
    assert_int_equal(owner_at(binary, 0x800), 0x700);
}

static void a_binary_with_no_file_knows_nothing_else(void **state)
{
    struct binary *binary = binaries_from_symbols(*state, "empty", NULL, 0);
    uint8_t byte;
    assert_false(binary_has_symbols(binary));
    assert_null(binary_symbol(binary, 0));
    assert_null(binary_line(binary, 0).file);
    assert_false(binary_has_debug_info(binary));
    assert_false(binary_read(binary, 0, &byte, 1));
}

static void file_and_memory_match_the_running_code(void **state)
{
    struct error error;
    struct text image = {0};
    assert_true(read_regular("/proc/self/exe", SIZE_MAX, &image));
    struct binary *both[] = {binaries_open(*state, "/proc/self/exe", &error),
                             binaries_from_memory(*state, "copy", image.data, image.length)};
    text_free(&image);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        const uint64_t entry = binary_layout(both[i]).entry;
        uint8_t code[32];
        assert_string_equal(name_at(both[i], entry), "_start");
        assert_string_equal(binary_section_name(both[i], entry), ".text");
        assert_true(binary_read(both[i], entry, code, sizeof code));
        assert_memory_equal(code, (const void *)getauxval(AT_ENTRY), sizeof code);
    }
    assert_ptr_equal(binaries_open(*state, "/proc/self/../self/exe", &error), both[0]);
    assert_null(binaries_from_memory(*state, "cut", ELFMAG, SELFMAG));
}

static void a_cancelled_disassembly_is_not_kept(void **state)
{
    struct error error;
    char *path = realpath("/proc/self/exe", NULL);
    struct binary *binary = binaries_open(*state, path, &error);
    free(path);
    const uint64_t entry = binary_layout(binary).entry;
    static const atomic_bool is_set = true;
    cancel_on(&is_set);
    assert_non_null(disassemble(binary, entry, entry + 16).failure);
    cancel_on(NULL);
    const struct disassembly code = disassemble(binary, entry, entry + 16);
    assert_null(code.failure);
    assert_int_equal(code.items[0].address, entry);
}

static void a_jit_map_that_is_written_anew_is_read_again(void **state)
{
    (void)state;
    char *path = format_string("%s/map-XXXXXX", temporary_folder());
    const int fd = mkstemp(path);
    struct jit *jit = jit_new(geteuid());
    jit_add_file(jit, JIT_MAP, path);
    dprintf(fd, "1000 10 the_first_of_two\n");
    assert_true(jit_refresh(jit));
    assert_int_equal(ftruncate(fd, 0) + lseek(fd, 0, SEEK_SET), 0);
    dprintf(fd, "1000 10 second\n");
    assert_true(jit_refresh(jit));
    assert_string_equal(jit_lookup(jit, 0x1008, 0)->name, "second");
    jit_free(jit);
    close(fd);
    unlink(path);
    free(path);
}

static void more_binaries_than_descriptors(void **state)
{
    enum { LIMIT = 32, COPIES = 3 * LIMIT };
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, before.rlim_max});
    struct text image = {0};
    assert_true(read_regular("/bin/true", SIZE_MAX, &image));
    struct binary *model = binaries_from_memory(*state, "model", image.data, image.length),
                  *copies[COPIES];
    const uint64_t entry = binary_layout(model).entry;
    uint64_t offset = 0, address = 0;
    while (!binary_address_of_offset(model, offset, &address) || address != entry)
        offset++;
    for (size_t i = 0; i < COPIES; i++) {
        char *path = format_string("%s/copy-XXXXXX", temporary_folder());
        const int fd = mkstemp(path);
        image.data[offset] = (char)i;
        assert_int_equal(write(fd, image.data, image.length), image.length);
        close(fd);
        struct error error;
        assert_non_null(copies[i] = binaries_open(*state, path, &error));
        free(path);
    }
    /* The first keeps its descriptor. The last must not be given another's bytes. */
    unlink(binary_path(copies[0]));
    unlink(binary_path(copies[COPIES - 1]));
    uint8_t byte;
    for (size_t i = 0; i < COPIES - 1; i++) {
        assert_true(binary_read(copies[i], entry, &byte, 1));
        assert_int_equal(byte, i);
    }
    assert_false(binary_read(copies[COPIES - 1], entry, &byte, 1));
    for (size_t i = 0; i < COPIES - 1; i++) {
        assert_true(binary_mentions(copies[i], "__libc_start_main"));
        unlink(binary_path(copies[i]));
    }
    text_free(&image);
    setrlimit(RLIMIT_NOFILE, &before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_as_tools_print_it),
        cmocka_unit_test_setup_teardown(sizes_aliases_and_gaps, open_set, close_set),
        cmocka_unit_test_setup_teardown(clones_find_their_function, open_set, close_set),
        cmocka_unit_test_setup_teardown(a_binary_with_no_file_knows_nothing_else, open_set,
                                        close_set),
        cmocka_unit_test_setup_teardown(file_and_memory_match_the_running_code, open_set,
                                        close_set),
        cmocka_unit_test_setup_teardown(a_cancelled_disassembly_is_not_kept, open_set, close_set),
        cmocka_unit_test_setup_teardown(more_binaries_than_descriptors, open_set, close_set),
        cmocka_unit_test(a_jit_map_that_is_written_anew_is_read_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
