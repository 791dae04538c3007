#include "base/figures.h"

#include <inttypes.h>
#include <stdio.h>

struct figure figure_exact(uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {0};
    char *out = figure.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}

/* `suffixes` starts with the one for `step`, and has enough for 64 bits. */
static struct figure scaled(uint64_t value, double step, const char *const *suffixes)
{
    double amount = (double)value / step;
    for (; amount >= 999.95; suffixes++)
        amount /= step;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1f%s", amount, *suffixes);
    return figure;
}

struct figure figure_count(uint64_t count)
{
    static const char *const suffixes[] = {"k", "M", "G", "T", "P", "E"};
    return count < 1000000 ? figure_exact(count) : scaled(count, 1000, suffixes);
}

struct figure figure_bytes(uint64_t bytes)
{
    static const char *const suffixes[] = {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    if (bytes >= 1024)
        return scaled(bytes, 1024, suffixes);
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 " B", bytes);
    return figure;
}

struct figure figure_time(uint64_t nanoseconds)
{
    const double seconds = (double)nanoseconds / 1e9;
    struct figure figure;
    if (seconds >= 999.995)
        snprintf(figure.text, sizeof figure.text, "%.0f s", seconds);
    else if (seconds >= 0.09995 || nanoseconds % 10000000 == 0)
        snprintf(figure.text, sizeof figure.text, "%.2f s", seconds);
    else if (nanoseconds >= 99950)
        snprintf(figure.text, sizeof figure.text, "%.1f ms", seconds * 1e3);
    else if (nanoseconds >= 1000)
        snprintf(figure.text, sizeof figure.text, "%.1f us", seconds * 1e6);
    else
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 " ns", nanoseconds);
    return figure;
}

struct figure figure_share(uint64_t part, uint64_t whole)
{
    const double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (part && percent < 0.05)
        return (struct figure){"<0.1%"};
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1f%%", percent);
    return figure;
}

struct figure figure_of(uint64_t value, enum unit unit)
{
    if (unit == UNIT_SECONDS)
        return figure_time(value);
    return unit == UNIT_BYTES ? figure_bytes(value) : figure_count(value);
}

const char *unit_name(enum unit unit)
{
    static const char *const names[] = {
        [UNIT_COUNT] = "count", [UNIT_SECONDS] = "seconds", [UNIT_BYTES] = "bytes"};
    return names[unit];
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
