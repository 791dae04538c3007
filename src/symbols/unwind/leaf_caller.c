/* Who called an AArch64 leaf, when the link register is not known.
 *
 * The caller has saved its own return address, and the call before that address names it. Its code
 * then shows whether it calls the leaf. A call through a pointer names no one, and gives no answer.
 */
#include <string.h>

#include "symbols/file/file.h"
#include "symbols/unwind/rules.h"

enum { INSTRUCTION = 4, LONGEST_FUNCTION = 1 << 16, MOST_ENTERED = 16 };

struct located_function {
    struct binary *binary;
    const struct symbol *symbol;
};

/* The functions that one call can be in before it returns: its target, and those jumped to. */
struct entered {
    struct binary *library; /* the leaf's, and the only one into which stubs are followed */
    const char *stub;       /* the name of the one that is being followed */
    struct located_function functions[MOST_ENTERED];
    size_t count;
};

static void enter_function(struct entered *entered, struct binary *binary, uint64_t address)
{
    const struct symbol *symbol = binary_function(binary, address);
    for (size_t i = 0; i < entered->count; i++)
        if (entered->functions[i].symbol == symbol)
            return;
    if (symbol && entered->count < MOST_ENTERED)
        entered->functions[entered->count++] = (struct located_function){binary, symbol};
}

static void enter_export(void *state, const char *name, uint64_t address)
{
    struct entered *entered = state;
    const size_t length = strcspn(entered->stub, "@");
    if (address && strncmp(name, entered->stub, length) == 0 && !name[length])
        enter_function(entered, entered->library, address);
}

/* 0 unless there is such a branch at the address. */
static uint64_t target_at(struct binary *binary, uint64_t address, enum aarch64_branch kind)
{
    uint8_t bytes[INSTRUCTION];
    return binary_read(binary, address, bytes, sizeof bytes) ? aarch64_target(address, bytes, kind)
                                                             : 0;
}

static uint64_t end_of(struct located_function function)
{
    return function.symbol->address + MINIMUM(function.symbol->size, LONGEST_FUNCTION);
}

static struct entered entered_by_call(struct binary *binary, uint64_t address,
                                      struct binary *library)
{
    struct entered entered = {.library = library};
    const uint64_t called = target_at(binary, address, AARCH64_CALL);
    if (called)
        enter_function(&entered, binary, called);
    for (size_t i = 0; i < entered.count; i++) {
        const struct located_function from = entered.functions[i];
        entered.stub = from.symbol->name;
        if (binary_is_stub(from.binary, from.symbol->address)) {
            binary_visit_dynamic_functions(library, enter_export, &entered);
            continue;
        }
        for (uint64_t at = from.symbol->address; at < end_of(from); at += INSTRUCTION) {
            const uint64_t target = target_at(from.binary, at, AARCH64_JUMP);
            if (target)
                enter_function(&entered, from.binary, target);
        }
    }
    return entered;
}

static bool calls(struct binary *binary, uint64_t address, struct located_function leaf)
{
    const struct entered entered = entered_by_call(binary, address, leaf.binary);
    for (size_t i = 0; i < entered.count; i++)
        if (entered.functions[i].symbol == leaf.symbol)
            return true;
    return false;
}

static struct leaf_caller find_caller(struct unwinder *unwinder, struct unwind_code outer,
                                      struct unwind_code in_leaf)
{
    const struct leaf_caller unknown = {NO_ID, NO_ID};
    const struct located_function leaf = {in_leaf.binary,
                                          binary_function(in_leaf.binary, in_leaf.address)};
    const struct entered callers =
        entered_by_call(outer.binary, outer.address + 1 - INSTRUCTION, leaf.binary);
    const struct symbol *caller = NULL;
    struct leaf_caller found = unknown;
    for (const struct located_function *from = callers.functions;
         from < callers.functions + callers.count; from++) {
        for (uint64_t at = from->symbol->address; at < end_of(*from); at += INSTRUCTION) {
            if (!calls(from->binary, at, leaf))
                continue;
            if (caller && caller != from->symbol)
                return unknown;
            const unwind_rule_id site =
                unwinder_rule(unwinder, &unwind_aarch64, from->binary, at + INSTRUCTION - 1);
            if (!caller)
                found.site = site;
            else if (return_slot(unwinder, site) != return_slot(unwinder, found.site) ||
                     unwinder->rules.items[site].frame_address.offset !=
                         unwinder->rules.items[found.site].frame_address.offset)
                return unknown;
            else
                found.entry =
                    unwinder_rule(unwinder, &unwind_aarch64, from->binary, from->symbol->address);
            caller = from->symbol;
        }
    }
    return found.entry == NO_ID || unwinder_returns_by_register(unwinder, found.entry) ? found
                                                                                       : unknown;
}

int64_t return_slot(const struct unwinder *unwinder, unwind_rule_id id)
{
    const struct unwind_rule *rule = &unwinder->rules.items[id];
    const struct recipe *saved = recipe_for(unwinder, rule, rule->return_register);
    return rule->kind == BY_TABLE && saved && saved->kind == SAVED_IN_FRAME &&
                   rule->frame_address.kind == FROM_REGISTER &&
                   rule->frame_address.source == unwind_aarch64.sp
               ? (int64_t)rule->frame_address.offset + saved->offset
               : -1;
}

struct leaf_caller caller_of_leaf(struct unwinder *unwinder, unwind_rule_id outer,
                                  unwind_rule_id leaf)
{
    const uint64_t key = (uint64_t)outer << 32 | leaf;
    if (idmap_get(&unwinder->leaf_caller_of_pair, key) == NO_ID) {
        const struct leaf_caller found = find_caller(unwinder, unwinder->rules.items[outer].code,
                                                     unwinder->rules.items[leaf].code);
        idmap_put(&unwinder->leaf_caller_of_pair, key, (uint32_t)unwinder->leaf_callers.count);
        ARRAY_PUSH(unwinder->leaf_callers, found);
    }
    return unwinder->leaf_callers.items[idmap_get(&unwinder->leaf_caller_of_pair, key)];
}
