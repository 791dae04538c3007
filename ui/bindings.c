#include "ui/bindings.h"

#include <ctype.h>
#include <curses.h>
#include <pthread.h>
#include <string.h>

#include "base/array.h"

enum { MOST_KEYS = 4, KEY_NAME_SIZE = 12, FUNCTION_KEYS = 12 };

struct binding {
    struct {
        key_code code;
        char name[KEY_NAME_SIZE];
    } keys[MOST_KEYS];
    size_t count;
};

static const struct {
    const char *name;
    key_code code;
} named_keys[] = {
    {"Up", -KEY_UP},           {"Down", -KEY_DOWN},      {"Left", -KEY_LEFT},
    {"Right", -KEY_RIGHT},     {"PgUp", -KEY_PPAGE},     {"PgDn", -KEY_NPAGE},
    {"Home", -KEY_HOME},       {"End", -KEY_END},        {"Tab", '\t'},
    {"Shift-Tab", -KEY_BTAB},  {"Space", ' '},           {"Delete", -KEY_DC},
    {"Enter", KEY_CODE_ENTER}, {"Esc", KEY_CODE_ESCAPE}, {"Backspace", KEY_CODE_BACKSPACE},
};

static struct binding bindings[MOST_ACTIONS];

/* NO_KEY if the name is none, or is of a key that the terminal keeps or sends as another. */
static key_code code_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(named_keys); i++)
        if (strcasecmp(named_keys[i].name, name) == 0)
            return named_keys[i].code;
    const size_t control = strlen("Ctrl-");
    if (strncasecmp(name, "Ctrl-", control) == 0 && strlen(name) == control + 1)
        return strchr("ABDEFGKLNOPRTUVWXY", toupper((unsigned char)name[control]))
                   ? CONTROL(name[control])
                   : NO_KEY;
    char *end;
    const long number = *name == 'F' ? strtol(name + 1, &end, 10) : 0;
    if (number >= 1 && number <= FUNCTION_KEYS && !*end)
        return -KEY_F((key_code)number);
    const wchar_t character = next_clean_character(&name);
    return *name || character == L'\uFFFD' ? NO_KEY : character;
}

static bool parse_keys(const char *keys, struct binding *binding, struct error *error)
{
    *binding = (struct binding){0};
    for (size_t length; *(keys += strspn(keys, " \t")); keys += length) {
        length = strcspn(keys, " \t");
        if (binding->count == MOST_KEYS)
            return fail(error, "an action has at most %d keys.", MOST_KEYS);
        char *name = binding->keys[binding->count].name;
        memcpy(name, keys, MINIMUM(length, KEY_NAME_SIZE - 1));
        if ((binding->keys[binding->count++].code = code_of(name)))
            continue;
        struct text names = {0};
        for (size_t i = 0; i < COUNT_OF(named_keys); i++)
            text_format(&names, "%s, ", named_keys[i].name);
        fail(error,
             "'%.*s' is not a key. Give one character, or %sF1 to F12, or Ctrl- and a letter other "
             "than C, H, I, J, M, Q, S and Z.",
             (int)length, keys, text_string(&names));
        text_free(&names);
        return false;
    }
    return true;
}

static void bind_usual_keys(void)
{
    struct error unused;
    for (size_t i = 0; actions[i].name; i++)
        parse_keys(actions[i].keys, &bindings[i], &unused);
}

static struct binding *binding_of(const struct action *action)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_usual_keys);
    return &bindings[action - actions];
}

/* The table's end if there is none. */
static const struct action *action_named(const char *name)
{
    const struct action *action = actions;
    while (action->name && strcmp(action->name, name) != 0)
        action++;
    return action;
}

static bool holds(const struct binding *binding, key_code key)
{
    for (size_t i = 0; i < binding->count; i++)
        if (binding->keys[i].code == key)
            return true;
    return false;
}

static void release_keys(struct binding *binding, const struct binding *taken)
{
    size_t kept = 0;
    for (size_t i = 0; i < binding->count; i++)
        if (!holds(taken, binding->keys[i].code))
            binding->keys[kept++] = binding->keys[i];
    binding->count = kept;
}

bool bind_keys(const char *name, const char *keys, struct error *error)
{
    const struct action *action = action_named(name);
    if (!action->name) {
        struct text names = {0};
        for (action = actions; action->name; action++)
            text_format(&names, "%s%s", names.length ? ", " : "", action->name);
        fail(error, "'%s' is not an action. Choose from: %s.", name, text_string(&names));
        text_free(&names);
        return false;
    }
    struct binding wanted;
    if (!parse_keys(keys, &wanted, error))
        return false;
    const struct action *quit = action_named("quit");
    struct binding to_quit = action == quit ? wanted : *binding_of(quit);
    if (action != quit)
        release_keys(&to_quit, &wanted);
    if (!to_quit.count)
        return fail(error, "that would leave no key to quit with. Give quit another key first.");
    for (const struct action *other = actions; other->name; other++)
        if (other->where & action->where)
            release_keys(binding_of(other), &wanted);
    *binding_of(action) = wanted;
    return true;
}

bool is_bound_to(const struct action *action, key_code key)
{
    return holds(binding_of(action), key);
}

bool has_keys(const struct action *action)
{
    return binding_of(action)->count;
}

void list_keys(const struct action *action, struct text *text)
{
    const struct binding *binding = binding_of(action);
    for (size_t i = 0; i < binding->count; i++)
        text_format(text, "%s%s", i ? " " : "", binding->keys[i].name);
}

const char *key_of(const char *action)
{
    const struct binding *binding = binding_of(action_named(action));
    return binding->count ? binding->keys[0].name : "(no key)";
}
