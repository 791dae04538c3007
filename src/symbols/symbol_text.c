#include "symbols/symbol_text.h"

#include "base/text.h"

enum { FEWEST_DIGITS = 4, MOST_DIGITS = 16 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static char *skip_blanks(char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

/* The number of digits in a hexadecimal field that a blank ends; 0 if it is not one. */
static size_t read_hex_field(const char *text, uint64_t *value)
{
    *value = 0;
    for (size_t count = 0; count <= MOST_DIGITS; count++) {
        const unsigned digit = (unsigned)(text[count] - '0');
        const unsigned letter = (unsigned)((text[count] | ' ') - 'a');
        if (digit > 9 && letter > 5)
            return is_blank(text[count]) ? count : 0;
        *value = *value << 4 | (digit <= 9 ? digit : letter + 10);
    }
    return 0;
}

static void parse_line(char *line, char *end, struct symbol_list *list)
{
    while (end > line && (is_blank(end[-1]) || end[-1] == '\r'))
        end--;
    *end = '\0';
    line = skip_blanks(line);
    line += line[0] == '0' && line[1] == 'x' ? 2 : 0;
    struct listed_symbol listed = {0};
    const size_t digits = read_hex_field(line, &listed.symbol.address);
    if (digits < FEWEST_DIGITS)
        return;
    line = skip_blanks(line + digits);
    uint64_t size;
    const size_t size_digits = read_hex_field(line, &size);
    if (size_digits > 1) { /* one would be a type such as b or D */
        listed.symbol.size = size;
        line = skip_blanks(line + size_digits);
    }
    if (!line[0] || !is_blank(line[1]))
        return;
    listed.type = line[0];
    char *name = skip_blanks(line + 1);
    /* After a tab, kallsyms has the module, and nm -l the source line. */
    char *tab = strchr(name, '\t');
    if (tab) {
        *tab = '\0';
        if (tab[1] == '[' && end[-1] == ']') {
            end[-1] = '\0';
            listed.module = tab + 2;
        }
    }
    listed.symbol.name = name;
    list->address_digits = MAXIMUM(list->address_digits, digits);
    ARRAY_PUSH(list->symbols, listed);
}

void symbol_text_parse(char *text, size_t length, struct symbol_list *list)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *const end = text + length;
    char *line = text + (starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    while (line < end) {
        char *newline = memchr(line, '\n', (size_t)(end - line));
        char *line_end = newline ? newline : end;
        parse_line(line, line_end, list);
        line = line_end + 1;
    }
}

bool listed_symbol_is_code(const struct listed_symbol *listed)
{
    return strchr("TtWwi", listed->type) != NULL;
}
