#include "base/figures.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/array.h"

/* Not printf, which took a fifth of the time of a report with many rows. The last `decimals` digits
 * of `number` go after the point. */
static struct figure spell(uint64_t number, int decimals, bool grouped, const char *suffix)
{
    struct figure figure = {0};
    char backwards[sizeof figure.text], *out = figure.text;
    size_t length = 0;
    for (int place = -decimals; number || place <= 0; place++, number /= 10) {
        if (place == 0 ? decimals : grouped && place % 3 == 0)
            backwards[length++] = place ? ',' : '.';
        backwards[length++] = (char)('0' + number % 10);
    }
    while (length)
        *out++ = backwards[--length];
    while (*suffix)
        *out++ = *suffix++;
    return figure;
}

static struct figure rounded(double amount, int decimals, const char *suffix)
{
    const double units = nearbyint(amount * (decimals == 3   ? 1000
                                             : decimals == 2 ? 100
                                             : decimals      ? 10
                                                             : 1));
    return spell((uint64_t)fmin(units, 1e19), decimals, false, suffix);
}

struct figure figure_exact(uint64_t count)
{
    return spell(count, 0, true, "");
}

/* `suffixes` starts with the one for `step`, and has enough for 64 bits. */
static struct figure scaled(uint64_t value, double step, const char *const *suffixes)
{
    double amount = (double)value / step;
    for (; amount >= 999.95; suffixes++)
        amount /= step;
    return rounded(amount, 1, *suffixes);
}

struct figure figure_count(uint64_t count)
{
    static const char *const suffixes[] = {"k", "M", "G", "T", "P", "E"};
    return count < 100000 ? figure_exact(count) : scaled(count, 1000, suffixes);
}

struct figure figure_bytes(uint64_t bytes)
{
    static const char *const suffixes[] = {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    return bytes >= 1024 ? scaled(bytes, 1024, suffixes) : spell(bytes, 0, false, " B");
}

struct figure figure_time(uint64_t nanoseconds)
{
    const double seconds = (double)nanoseconds / 1e9;
    if (seconds >= 999.995)
        return rounded(seconds, 0, " s");
    if (seconds >= 0.09995 || !nanoseconds)
        return rounded(seconds, 2, " s");
    if (nanoseconds >= 99950)
        return rounded(seconds * 1e3, 1, " ms");
    if (nanoseconds >= 1000)
        return rounded(seconds * 1e6, 1, " us");
    return spell(nanoseconds, 0, false, " ns");
}

struct figure figure_precise_time(uint64_t nanoseconds)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};
    double amount = (double)nanoseconds;
    size_t unit = 0;
    for (; amount >= 999.95 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    return rounded(amount, !unit ? 0 : amount < 9.995 ? 2 : 1, units[unit]);
}

struct figure figure_coarse_time(uint64_t nanoseconds)
{
    return nanoseconds < 100000000 ? rounded((double)nanoseconds / 1e9, 2, " s")
                                   : figure_time(nanoseconds);
}

struct figure figure_time_among(uint64_t nanoseconds, uint64_t largest)
{
    const double time = (double)nanoseconds;
    if (largest >= 1000000000)
        return rounded(time / 1e9,
                       largest >= UINT64_C(1000000000000) ? 1
                       : largest >= UINT64_C(10000000000) ? 2
                                                          : 3,
                       " s");
    if (largest >= 1000000)
        return rounded(time / 1e6, largest >= 10000000 ? 1 : 2, " ms");
    return rounded(time / 1e3, 1, " us");
}

struct figure figure_share(uint64_t part, uint64_t whole)
{
    const double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (part && percent < 0.05)
        return (struct figure){"<0.1%"};
    return rounded(percent, 1, "%");
}

struct figure figure_of(uint64_t value, enum unit unit)
{
    if (unit == UNIT_SECONDS)
        return figure_time(value);
    if (unit == UNIT_FRACTIONAL) /* small amounts need every digit */
        return value && value < FRACTIONAL_ONE / 10
                   ? spell(value, 6, false, "")
                   : rounded((double)value / FRACTIONAL_ONE, 2, "");
    return unit == UNIT_BYTES ? figure_bytes(value) : figure_count(value);
}

const char *unit_name(enum unit unit)
{
    static const char *const names[] = {[UNIT_COUNT] = "count",
                                        [UNIT_SECONDS] = "seconds",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_FRACTIONAL] = "count"};
    return names[unit];
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
