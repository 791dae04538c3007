#include "live/calls/lookup.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "live/plan.h"
#include "symbols/names.h"

enum { MOST_NAMESAKES_LISTED = 3, MOST_ENTRIES = MOST_PLACES - 1 };

typedef ARRAY(const struct symbol *) symbol_list;

/* The last word before any parameters, which a mangled name holds too. The caller frees it. */
static char *last_word(const char *name)
{
    const char *end = name + strcspn(name + 1, "(<") + 1, *start = end;
    while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    return copy_string_n(start, strstr(name, "operator") ? 0 : (size_t)(end - start));
}

static bool is_called(struct binary *binary, const struct symbol *symbol, const char *wanted)
{
    char *name = binary_symbol_name(binary, symbol);
    const bool is_same = starts_with(name, wanted) && strchr("(", name[strlen(wanted)]);
    free(name);
    return is_same;
}

/* Each is its own owner. */
static symbol_list functions_named(struct binary *binary, const char *module, const char *wanted)
{
    symbol_list found = {0};
    const char *number = strstr(wanted, "+0x");
    uint64_t address = number ? strtoull(number + 1, NULL, 16) : 0;
    if (number && (strlen(module) != (size_t)(number - wanted) || !starts_with(wanted, module)))
        return found;
    size_t count = 0;
    const struct symbol *symbols = number ? NULL : binary_symbols(binary, &count);
    char *word = last_word(wanted);
    for (size_t i = 0; i < count; i++)
        if (strcasestr(symbols[i].name, word) &&
            binary_symbol_owner(binary, &symbols[i]) == &symbols[i] &&
            is_called(binary, &symbols[i], wanted))
            ARRAY_PUSH(found, &symbols[i]);
    free(word);
    const struct symbol *alias =
        !found.count && (number || binary_symbol_address(binary, wanted, &address))
            ? binary_function(binary, address)
            : NULL;
    if (alias && alias->address == address)
        ARRAY_PUSH(found, alias->is_unnamed ? alias : binary_symbol_owner(binary, alias));
    return found;
}

/* A cold part is entered by a jump, and a split one from the function or an inlined copy. */
static struct places entries_of(struct binary *binary, const struct symbol *function)
{
    struct places entries = {{function->address}, 1};
    size_t count = 0;
    const struct symbol *symbols = function->is_unnamed ? NULL : binary_symbols(binary, &count);
    const size_t stem = length_without_clone_suffix(function->name);
    for (const struct symbol *clone = symbols; count--; clone++)
        if (clone != function && strncmp(clone->name, function->name, stem) == 0 &&
            !strstr(clone->name, ".cold") && !strstr(clone->name, ".part.") &&
            binary_symbol_owner(binary, clone) == function)
            places_add(&entries, clone->address);
    return entries;
}

static void refuse_namesakes(struct binary *binary, const char *module, const symbol_list *found,
                             struct error *obstacle)
{
    struct text list = {0};
    for (size_t i = 0; i < MINIMUM(found->count, MOST_NAMESAKES_LISTED); i++) {
        char *name = binary_symbol_name(binary, found->items[i]);
        text_format(&list, "%s%s+0x%" PRIx64 " for %.60s", i ? ", " : "", module,
                    found->items[i]->address, name);
        free(name);
    }
    fail(obstacle, "%s has %zu functions of that name. Choose one, such as %s.", module,
         found->count, list.data);
    text_free(&list);
}

static void study_function(struct binary *binary, const struct symbol *function,
                           struct traced_code *code)
{
    const struct places entries = entries_of(binary, function);
    code->entry_offset = binary_offset_of(binary, function->address, 1);
    if (binary_layout(binary).machine != EM_X86_64)
        fail(&code->obstacle, "Only x86-64 code can be traced.");
    else if (binary_has_section(binary, ".go.buildinfo"))
        fail(&code->obstacle, "Go moves its stacks, so a call cannot be paired with its return.");
    else if (binary_is_resolver(binary, function))
        fail(&code->obstacle, "It only chooses among versions for different processors. Trace "
                              "the version that Flat shows.");
    else if (entries.count > MOST_ENTRIES)
        fail(&code->obstacle,
             "The compiler made %zu copies of it, and a processor has four breakpoints. Build it "
             "with -fno-ipa-cp-clone.",
             entries.count);
    else if (code->entry_offset != UINT64_MAX)
        code->entries = entries;
    if (!code->entries.count)
        return;
    code->binary = binary;
    code->is_fixed = binary_layout(binary).is_static && !binary_layout(binary).is_pie;
    code->exits = find_exits(binary, &entries);
    if (!code->exits.is_complete || code->exits.returns.count > code->exits.own_returns.count ||
        code->exits.returns.count + entries.count > MOST_PLACES)
        code->return_addresses = find_return_addresses(binary, &entries);
}

static const struct traced_code *lookup_in_module(struct lookup *lookup, const char *path,
                                                  const char *module)
{
    struct error ignored;
    lookup->binaries = lookup->binaries ? lookup->binaries : binaries_new(NULL);
    struct binary *binary = binaries_open(lookup->binaries, path, &ignored);
    if (!binary)
        return NULL;
    if (idmap_get(&lookup->place_of_binary, (uintptr_t)binary) != NO_ID)
        return lookup->files.items[idmap_get(&lookup->place_of_binary, (uintptr_t)binary)];
    struct traced_code *code = allocate_zeroed(1, sizeof *code);
    idmap_put(&lookup->place_of_binary, (uintptr_t)binary, (uint32_t)lookup->files.count);
    ARRAY_PUSH(lookup->files, code);
    symbol_list found = functions_named(binary, module, lookup->name);
    if (found.count > 1)
        refuse_namesakes(binary, module, &found, &code->obstacle);
    else if (found.count)
        study_function(binary, found.items[0], code);
    ARRAY_FREE(found);
    return code;
}

const struct traced_code *lookup_in_file(struct lookup *lookup, const char *path)
{
    char *real = realpath(path, NULL);
    const struct traced_code *code = real ? lookup_in_module(lookup, real, base_name(real)) : NULL;
    free(real);
    return code;
}

static bool is_dynamic_linker(const char *path)
{
    return starts_with(base_name(path), "ld-");
}

/* The linker has private copies of some of libc's functions. */
static bool is_searched(const struct lookup *lookup, const char *path)
{
    return *path == '/' && !strstr(path, AGENT_FILE_NAME) &&
           (!is_dynamic_linker(path) || starts_with(lookup->name, base_name(path)));
}

bool lookup_finds_in_file(struct lookup *lookup, const char *path)
{
    const struct traced_code *code =
        is_searched(lookup, path) ? lookup_in_file(lookup, path) : NULL;
    return code && code->entries.count;
}

/* The caller frees it. */
static char *path_of_region(pid_t pid, const struct region *region, bool is_program)
{
    return is_program ? format_string("/proc/%d/exe", pid)
                      : format_string("/proc/%d/root%s", pid, region->path);
}

/* False to go on looking. */
static bool look_in_region(struct lookup *lookup, pid_t pid, const struct region *region,
                           bool is_program, struct located_code *located)
{
    char *path = path_of_region(pid, region, is_program);
    const char *name = base_name(region->path), *deleted = strstr(name, " (deleted)");
    char *module = copy_string_n(name, deleted ? (size_t)(deleted - name) : strlen(name));
    const struct traced_code *code = lookup_in_module(lookup, path, module);
    free(module);
    free(path);
    if (!code ||
        (!*code->obstacle.text && (!code->entries.count || code->entry_offset - region->offset >=
                                                               region->end - region->start)))
        return false;
    located->code = code;
    located->shift =
        region->start + code->entry_offset - region->offset - code->entries.addresses[0];
    return true;
}

struct located_code lookup_in_process(struct lookup *lookup, pid_t pid)
{
    struct located_code located = {0};
    struct text maps = {0};
    ARRAY(struct region) regions = {0};
    char *program = procfs_link(pid, "exe");
    char *rest = program && procfs_read(pid, "maps", &maps) && maps.length ? maps.data : NULL;
    located.is_read = rest;
    for (struct region region; rest && procfs_next_region(&rest, &region);) {
        located.is_dynamic |= is_dynamic_linker(region.path);
        if (region.is_code && is_searched(lookup, region.path))
            ARRAY_PUSH(regions, region);
    }
    bool is_found = false;
    /* Libraries are mapped from the top down. */
    for (int is_program = true; is_program >= 0; is_program--)
        for (size_t i = regions.count; i-- > 0 && !is_found;)
            is_found = (strcmp(regions.items[i].path, program) == 0) == is_program &&
                       look_in_region(lookup, pid, &regions.items[i], is_program, &located);
    ARRAY_FREE(regions);
    text_free(&maps);
    free(program);
    return located;
}

struct binary *lookup_binary(struct lookup *lookup, pid_t pid, const struct region *region,
                             const char *program)
{
    struct error ignored;
    char *path = path_of_region(pid, region, strcmp(region->path, program) == 0);
    struct binary *binary = binaries_open(lookup->binaries, path, &ignored);
    free(path);
    return binary;
}

void lookup_free(struct lookup *lookup)
{
    ARRAY_EACH (code, lookup->files)
        free(*code);
    ARRAY_FREE(lookup->files);
    idmap_free(&lookup->place_of_binary);
    ARRAY_FREE(lookup->unwindings);
    idmap_free(&lookup->place_of_unwinding);
    if (lookup->binaries)
        binaries_free(lookup->binaries);
    *lookup = (struct lookup){0};
}
