/* Threads that wait for each other in a cycle. */
#include <stdio.h>

#include "live/sink/thread_account.h"
#include "model/runtime.h"

/* The threads are not looked at in one moment, so a cycle counts only once none has woken for this
 * long. */
#define LEAST_DURATION (300 * MILLISECOND)

enum { LONGEST_CYCLE = 64, SUBJECT_SIZE = 32 };

/* "transfer (bank.c:8)": the innermost frame that is outside the C and C++ libraries. */
static void add_place(struct text *text, struct profile *profile, stack_id stack)
{
    for (; stack != STACK_ROOT; stack = profile->stacks.nodes.items[stack].parent) {
        const struct frame *frame =
            &profile->frames.items[profile->stacks.nodes.items[stack].frame];
        const struct function *function = &profile->functions.items[frame->function];
        const struct module *module = &profile->modules.items[function->module];
        if (is_runtime_module(module->name) || starts_with(function->name, "std::") ||
            starts_with(function->name, "__gthread") || starts_with(function->name, "void std::"))
            continue;
        text_format(text, " in %s", function->name);
        /* An inlined lock_guard would give a line of its header. */
        struct inlined_call call = {0};
        struct source_place place =
            module->binary ? binary_line(module->binary, frame->address) : call.call_site;
        if (module->binary && binary_inlined_calls(module->binary, frame->address, &call, 1))
            place = call.call_site;
        if (place.file)
            text_format(text, " (%s:%u)", base_name(place.file), place.line);
        return;
    }
}

static void write_subject(char subject[SUBJECT_SIZE], const struct thread_account *first)
{
    snprintf(subject, SUBJECT_SIZE, "%d", first->tid);
}

static void note_deadlock(struct sink *sink, struct thread_account *first, size_t length)
{
    struct text text = {0};
    if (length == 1)
        text_add(&text, "Deadlock: a thread waits for a lock that it holds itself.");
    else
        text_format(&text, "Deadlock: %zu threads wait for each other.", length);
    struct thread_account *account = first;
    for (size_t i = 0; i < length; i++) {
        struct thread_account *next = find_account(&sink->waits, account->awaited);
        const char *name = tasks_find(&sink->native->tasks, account->pid, account->tid)->name;
        text_format(&text, " Thread %d (%s) waits", account->tid, name ? name : UNKNOWN_NAME);
        add_place(&text, sink->profile, account->place.stack);
        if (account->place.state == WAITING_JOIN)
            text_format(&text, " for %d to end.", next->tid);
        else
            text_format(&text, " for %s, which %d holds.",
                        account->place.object ? account->place.object : "a lock", next->tid);
        account->is_deadlocked = true;
        account = next;
    }
    char subject[SUBJECT_SIZE];
    write_subject(subject, first);
    note_set(&sink->profile->notes, NOTE_DEADLOCK, subject, "%s", text.data);
    text_free(&text);
}

void look_for_deadlock(struct sink *sink, struct thread_account *account)
{
    struct thread_account *at = account, *first = account;
    for (size_t length = 1; !account->is_deadlocked && length <= LONGEST_CYCLE; length++) {
        if (!at->awaited || at->time < at->awaited_since + LEAST_DURATION ||
            !(at = find_account(&sink->waits, at->awaited)))
            return;
        first = at->tid < first->tid ? at : first;
        if (at == account)
            note_deadlock(sink, first, length);
    }
}

void forget_deadlock(struct sink *sink, struct thread_account *account)
{
    while (account && account->is_deadlocked) {
        char subject[SUBJECT_SIZE];
        write_subject(subject, account);
        note_withdraw(&sink->profile->notes, NOTE_DEADLOCK, subject);
        account->is_deadlocked = false;
        account = find_account(&sink->waits, account->awaited);
    }
}
