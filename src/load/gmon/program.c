#include "load/gmon/program.h"

#include "base/system.h"
#include "load/gmon/callbacks.h"
#include "load/native/functions.h"

#define LIBRARIES_NAME "[libraries]"

/* A bin is looked at in this many places: every byte of a usual one. */
enum { MOST_BIN_PROBES = 16 };
enum { LOOK_AHEAD = 8, SPARE_FUNCTIONS = 64 };
enum { RECENT_CALLEES = 1 << 16, CALLEE_SPACING = 64 };

struct gmon_program *gmon_program_new(struct profile *profile, struct binary *binary)
{
    struct gmon_program *program = allocate_zeroed(1, sizeof *program);
    program->profile = profile;
    program->binary = binary;
    program->module = native_module(profile, binary);
    program->traits = gmon_traits_of(binary);
    program->time_metric = program->calls_metric = NO_ID;
    program->decoder = call_decoder_for(binary);
    program->symbols = binary_symbols(binary, &program->symbol_count);
    program->function_of_symbol = allocate_zeroed(program->symbol_count + 1, sizeof(function_id));
    program->recent_callees = allocate_zeroed(RECENT_CALLEES, sizeof *program->recent_callees);
    program->symbol_is_part = allocate_zeroed(program->symbol_count, sizeof(bool));
    return program;
}

void gmon_program_free(struct gmon_program *program)
{
    free(program->function_of_symbol);
    free(program->symbol_is_part);
    free(program->recent_callees);
    idmap_free(&program->callee_index);
    ARRAY_FREE(program->arcs);
    idtable_free(&program->arc_index);
    idmap_free(&program->entry_index);
    ARRAY_FREE(program->amounts);
    ARRAY_FREE(program->is_called_indirectly);
    callback_search_free(program->callbacks);
    ARRAY_FREE(program->calls_of_function);
    free(program);
}

static function_id function_of(struct gmon_program *program, const struct symbol *symbol)
{
    const size_t at = symbol ? (size_t)(symbol - program->symbols) : program->symbol_count;
    function_id *known = &program->function_of_symbol[at];
    if (*known)
        return *known - 1;
    /* Most are asked for in order, but their names lie in any. */
    if (at + LOOK_AHEAD < program->symbol_count)
        __builtin_prefetch(program->symbols[at + LOOK_AHEAD].name);
    *known = 1 + native_function(program->profile, program->module, symbol);
    if (symbol)
        program->symbol_is_part[at] = strchr(symbol->name, '.') && strstr(symbol->name, ".part.");
    return *known - 1;
}

static bool holds(const struct symbol *symbol, uint64_t address)
{
    return symbol && address - symbol->address < symbol->size;
}

/* ---- Samples ---- */

static bool is_time(const struct gmon_histogram *histogram)
{
    return strcmp(histogram->unit, "seconds") == 0;
}

metric_id gmon_histogram_metric(struct gmon_program *program,
                                const struct gmon_histogram *histogram)
{
    char *scope = format_string("sampled in %s", base_name(binary_path(program->binary)));
    const metric_id metric = profile_metric(
        program->profile, (struct metric){.name = is_time(histogram) ? "time" : histogram->unit,
                                          .scope = scope,
                                          .unit = is_time(histogram) ? UNIT_SECONDS : UNIT_COUNT,
                                          .shape = SHAPE_ARCS,
                                          .tally = TALLY_SAMPLES,
                                          .always_listed = true});
    free(scope);
    program->time_metric = metric;
    return metric;
}

struct bin_part {
    const struct symbol *symbol;
    uint64_t address;
    uint64_t weight; /* at first, in how many of the places it was found */
};

/* The functions that a bin overlaps. Padding never runs, so it gets no share beside them. */
static size_t parts_of_bin(struct binary *binary, uint64_t start, uint64_t end,
                           struct bin_part parts[MOST_BIN_PROBES])
{
    const uint64_t width = MAXIMUM(end - start, 1), probes = MINIMUM(width, MOST_BIN_PROBES);
    size_t count = 0;
    for (uint64_t i = 0; i < probes; i++) {
        const uint64_t address = start + width / probes * i;
        const struct symbol *last = count ? parts[count - 1].symbol : NULL;
        const struct symbol *symbol =
            last && address - last->address < last->size ? last : binary_symbol(binary, address);
        if (symbol && symbol != last)
            parts[count++] = (struct bin_part){symbol, address, 0};
        if (symbol)
            parts[count - 1].weight++;
    }
    if (!count)
        parts[count++] = (struct bin_part){NULL, start, 1};
    return count;
}

bool gmon_is_overhead(const char *name)
{
    static const char *const names[] = {"mcount",     "_mcount",         "__mcount_internal",
                                        "__fentry__", "__gnu_mcount_nc", "_mcount_private"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*name == *names[i] && strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The samples of the bin at `at`, if it is near `bin` and wholly in the function. */
static uint64_t samples_beside(const struct gmon_recording *recording, struct gmon_bin bin,
                               size_t at, const struct symbol *symbol)
{
    enum { NEAR = 8 };
    if (at >= recording->bins.count)
        return 0;
    const struct gmon_bin other = recording->bins.items[at];
    const struct gmon_histogram *histogram = &recording->histograms.items[bin.histogram];
    const bool is_beside =
        other.histogram == bin.histogram && other.index - bin.index + NEAR <= 2 * NEAR;
    return is_beside && holds(symbol, gmon_bin_start(histogram, other.index)) &&
                   holds(symbol, gmon_bin_start(histogram, other.index + 1) - 1)
               ? other.count + other.earlier
               : 0;
}

/* A shared bin holds one function's last bytes and the next one's first, which run once a call, for
 * about a nanosecond. Samples just beside it show a loop that ends there, or code that counts no
 * calls. Where neither tells, the bytes decide. */
static void weigh_parts(const struct gmon_program *program, const struct gmon_recording *recording,
                        size_t at, struct bin_part *parts, size_t count)
{
    enum { TOO_FEW_CALLS_TO_TELL = 10000, WEIGHT_OF_ALL = 1 << 16 };
    const struct gmon_bin bin = recording->bins.items[at];
    const double period = (double)SECOND / recording->histograms.items[bin.histogram].rate;
    double times[MOST_BIN_PROBES], sum = 0;
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = parts[i].symbol;
        const function_id function = program->function_of_symbol[symbol - program->symbols] - 1;
        const uint64_t calls = function < program->calls_of_function.count
                                   ? program->calls_of_function.items[function]
                                   : 0;
        const uint64_t beside = samples_beside(recording, bin, at - 1, symbol) +
                                samples_beside(recording, bin, at + 1, symbol);
        times[i] = (double)parts[i].weight *
                   ((double)MAXIMUM(calls, TOO_FEW_CALLS_TO_TELL) + (double)beside * period);
        sum += times[i];
    }
    for (size_t i = 0; i < count; i++)
        parts[i].weight = (uint64_t)(times[i] / sum * WEIGHT_OF_ALL + 0.5);
}

static void add_bin(struct gmon_program *program, series_id series, uint64_t time,
                    const struct gmon_recording *recording, size_t at)
{
    struct profile *profile = program->profile;
    const struct gmon_bin bin = recording->bins.items[at];
    const struct gmon_histogram *histogram = &recording->histograms.items[bin.histogram];
    struct bin_part parts[MOST_BIN_PROBES];
    const size_t count = parts_of_bin(program->binary, gmon_bin_start(histogram, bin.index),
                                      gmon_bin_start(histogram, bin.index + 1), parts);
    if (count > 1)
        weigh_parts(program, recording, at, parts, count);
    uint64_t weight = 0;
    for (size_t i = 0; i < count; i++)
        weight += parts[i].weight;

    /* Whole samples, in proportion. Rounding where this bin's count left off makes a bin that a
     * live process fills little by little end up as if it had come at once. */
    const uint64_t period = is_time(histogram) ? SECOND / histogram->rate : 1;
    uint64_t left = bin.count, left_before = bin.earlier;
    for (size_t i = 0; i < count && weight; weight -= parts[i++].weight) {
        const uint64_t before = (left_before * parts[i].weight + weight / 2) / weight;
        const uint64_t share =
            ((left_before + left) * parts[i].weight + weight / 2) / weight - before;
        left_before -= before;
        left -= share;
        if (!share)
            continue;
        const frame_id frame =
            profile_frame(profile, function_of(program, parts[i].symbol), parts[i].address);
        samples_add(&profile->samples, series, stacks_intern(&profile->stacks, STACK_ROOT, frame),
                    time, share * period, share);
        program->unnamed_samples += parts[i].symbol ? 0 : share;
        program->overhead_time +=
            is_time(histogram) && parts[i].symbol && gmon_is_overhead(parts[i].symbol->name)
                ? share * period
                : 0;
    }
    program->samples += bin.count;
    program->sampled_time += is_time(histogram) ? bin.count * period : 0;
}

void gmon_add_bins(struct gmon_program *program, thread_id thread, uint64_t time,
                   const struct gmon_recording *recording, struct gmon_slice slice)
{
    uint32_t last = NO_ID;
    series_id series = NO_ID;
    for (size_t i = slice.first; i < slice.first + slice.count; i++) {
        const struct gmon_bin bin = recording->bins.items[i];
        const struct gmon_histogram *histogram = &recording->histograms.items[bin.histogram];
        if (bin.histogram != last)
            series =
                profile_series(program->profile, gmon_histogram_metric(program, histogram), thread);
        last = bin.histogram;
        add_bin(program, series, time, recording, i);
    }
}

/* ---- Arcs ---- */

/* gcc can split a function after its first test. The rest, NAME.part.N, calls mcount again. */
static bool is_part(const struct gmon_program *program, const struct symbol *symbol)
{
    return symbol && program->symbol_is_part[symbol - program->symbols];
}

struct known_callee {
    uint64_t address, size; /* of its symbol, or 0 */
    function_id function;
    bool is_part;
};

static uint32_t *recent_callee(const struct gmon_program *program, uint64_t self)
{
    return &program->recent_callees[self / CALLEE_SPACING % RECENT_CALLEES];
}

/* A function is the callee of several arcs, which come in no order. */
static const struct symbol *callee_symbol(struct gmon_program *program, uint64_t self)
{
    uint32_t *recent = recent_callee(program, self);
    if (*recent < program->symbol_count && holds(&program->symbols[*recent], self))
        return &program->symbols[*recent];
    const struct symbol *symbol = binary_symbol(program->binary, self);
    *recent = symbol ? (uint32_t)(symbol - program->symbols) : 0;
    return symbol;
}

static struct known_callee callee_at(struct gmon_program *program,
                                     const struct gmon_recording *recording, uint64_t self)
{
    struct known_callee callee = {0};
    if (self - recording->low > recording->high - recording->low - 1) {
        const module_id libraries = profile_module(program->profile, LIBRARIES_NAME, NULL);
        callee.function = profile_function(program->profile, libraries, UNKNOWN_NAME);
    } else {
        const struct symbol *symbol = callee_symbol(program, self);
        callee.function = function_of(program, symbol);
        if (symbol)
            callee = (struct known_callee){symbol->address, symbol->size, callee.function,
                                           is_part(program, symbol)};
    }
    ARRAY_EXTEND(program->calls_of_function, (size_t)callee.function + 1);
    return callee;
}

static const struct symbol *caller_at(struct gmon_program *program, uint64_t address)
{
    /* Arcs come in the order of their callers. */
    const struct symbol *last = program->last_caller;
    if (holds(last, address))
        return last;
    const bool is_next =
        last && last + 1 < program->symbols + program->symbol_count && holds(last + 1, address);
    program->last_caller = is_next ? last + 1 : binary_symbol(program->binary, address);
    return program->last_caller;
}

struct arc_site {
    const struct symbol *caller;
    uint64_t address;
    bool calls_callee; /* directly, rather than through a pointer or by way of a jump */
};

/* The return address is somewhere in the window, which can span two functions. The call meant is
 * the one to the callee or, failing that, the first that could have led there. */
static struct arc_site site_of(struct gmon_program *program, uint64_t from, size_t window,
                               struct known_callee callee)
{
    const uint64_t direct =
        direct_call_into(&program->decoder, from, window, callee.address, callee.size);
    if (direct)
        return (struct arc_site){caller_at(program, direct - 1), direct - 1, true};
    struct call calls[WIDEST_CALL_WINDOW];
    const size_t count = calls_returning_into(&program->decoder, from, window, calls);
    for (size_t i = 0; i < count; i++) {
        const uint64_t address = calls[i].return_address - 1;
        const struct symbol *caller = caller_at(program, address);
        const struct symbol *target = binary_symbol(program->binary, calls[i].target);
        /* gprof -s moves `from` to the start of the caller, after which no call can return. */
        const bool ends_function = calls[i].return_address == from && !holds(caller, from);
        if (caller && !ends_function &&
            (!calls[i].target || (target && target->address == calls[i].target)))
            return (struct arc_site){caller, address, false};
    }
    for (uint64_t address = from; address - from < window; address++)
        if (caller_at(program, address))
            return (struct arc_site){program->last_caller, address, false};
    return (struct arc_site){NULL, from, false};
}

/* Whether a call from here is already counted as entering the function. */
static bool is_entered_from(struct gmon_program *program, uint64_t from, function_id function)
{
    for (; program->entries_indexed < program->arcs.count; program->entries_indexed++) {
        const struct known_arc *arc = &program->arcs.items[program->entries_indexed];
        if (arc->id != NO_ID)
            idmap_put(&program->entry_index, hash_pair(arc->from, arc->callee), 0);
    }
    return idmap_get(&program->entry_index, hash_pair(from, function)) != NO_ID;
}

/* A function that calls its own part, or jumps to it, has not been entered again. A jump shows as a
 * second arc from the place that called the function. */
static bool is_inner_step(struct gmon_program *program, uint64_t from, struct arc_site site,
                          struct known_callee callee)
{
    if (!callee.is_part)
        return false;
    if (!site.calls_callee && is_entered_from(program, from, callee.function))
        return true;
    return function_of(program, site.caller) == callee.function && !is_part(program, site.caller);
}

static arc_id learn_arc(struct gmon_program *program, const struct gmon_recording *recording,
                        const struct gmon_arc *arc, struct known_callee callee)
{
    struct profile *profile = program->profile;
    const struct arc_site site = site_of(program, arc->from, 2 * recording->layout.word, callee);
    arc_id id = NO_ID;
    if (!is_inner_step(program, arc->from, site, callee)) {
        /* Each arc comes here once, so searching for an equal frame would find none. */
        const frame_id frame = profile_add_frame(profile, function_of(program, site.caller));
        profile->frames.items[frame].address = site.address;
        id = arcs_append(&profile->arcs, frame, callee.function);
    }
    if (!site.calls_callee) {
        ARRAY_EXTEND(program->is_called_indirectly, (size_t)callee.function + 1);
        program->is_called_indirectly.items[callee.function] = true;
    }
    ARRAY_PUSH(program->arcs, (struct known_arc){arc->from, arc->self, id, callee.function});
    return id;
}

static bool is_known_at(const struct gmon_program *program, size_t at, uint64_t from, uint64_t self)
{
    return at < program->arcs.count && program->arcs.items[at].from == from &&
           program->arcs.items[at].self == self;
}

static size_t search_arcs(struct gmon_program *program, const struct gmon_arc *arc)
{
    for (; program->arcs_indexed < program->arcs.count; program->arcs_indexed++) {
        const struct known_arc *known = &program->arcs.items[program->arcs_indexed];
        idtable_add(&program->arc_index, hash_pair(known->from, known->self),
                    (uint32_t)program->arcs_indexed);
    }
    struct id_search search = idtable_search(&program->arc_index, hash_pair(arc->from, arc->self));
    for (uint32_t at; (at = idtable_next(&program->arc_index, &search)) != NO_ID;)
        if (is_known_at(program, at, arc->from, arc->self))
            return at;
    return SIZE_MAX;
}

static void begin_arcs(struct gmon_program *program, const struct gmon_recording *recording)
{
    struct profile *profile = program->profile;
    program->expected_arc = 0;
    if (!program->is_read_live)
        ARRAY_EACH (calls, program->calls_of_function)
            *calls = 0;
    program->all_arcs_are_new = !program->arcs.count;
    if (!program->all_arcs_are_new)
        return;
    ARRAY_RESERVE(program->arcs, recording->arcs.count);
    ARRAY_RESERVE(profile->functions, profile->functions.count +
                                          MINIMUM(program->symbol_count, recording->arcs.count) +
                                          SPARE_FUNCTIONS);
    ARRAY_RESERVE(profile->arcs.arcs, profile->arcs.arcs.count + recording->arcs.count);
    ARRAY_RESERVE(profile->frames,
                  profile->frames.count + recording->arcs.count + 2 * recording->bins.count);
    /* Functions that are numbered in the order of the arcs save every later pass its cache misses.
     */
    ARRAY_EACH (arc, recording->arcs)
        if (caller_at(program, arc->from))
            function_of(program, program->last_caller);
}

void gmon_add_arcs(struct gmon_program *program, thread_id thread, uint64_t time,
                   const struct gmon_recording *recording, struct gmon_slice slice)
{
    if (!slice.first)
        begin_arcs(program, recording);
    ARRAY_RESERVE(program->amounts, slice.count);
    struct arc_amount *out = program->amounts.items;
    /* Arcs into parts wait until the others from the same place are known. */
    ARRAY(const struct gmon_arc *) waiting = {0};
    for (size_t i = slice.first; i < slice.first + slice.count; i++) {
        const struct gmon_arc *arc = &recording->arcs.items[i];
        if (program->all_arcs_are_new && program->symbol_count &&
            i + 2 * LOOK_AHEAD < recording->arcs.count) {
            __builtin_prefetch(recent_callee(program, arc[2 * LOOK_AHEAD].self));
            __builtin_prefetch(&program->symbols[*recent_callee(program, arc[LOOK_AHEAD].self)]);
        }
        size_t at = program->expected_arc;
        if (!is_known_at(program, at, arc->from, arc->self))
            at = program->all_arcs_are_new ? SIZE_MAX : search_arcs(program, arc);
        if (at == SIZE_MAX) {
            const struct known_callee callee = callee_at(program, recording, arc->self);
            if (callee.is_part) {
                ARRAY_PUSH(waiting, arc);
                continue;
            }
            at = program->arcs.count;
            learn_arc(program, recording, arc, callee);
        }
        program->expected_arc = at + 1;
        program->calls_of_function.items[program->arcs.items[at].callee] += arc->count;
        *out = (struct arc_amount){program->arcs.items[at].id, arc->count};
        out += out->arc != NO_ID && out->amount;
    }
    ARRAY_EACH (arc, waiting) {
        *out = (struct arc_amount){
            learn_arc(program, recording, *arc, callee_at(program, recording, (*arc)->self)),
            (*arc)->count};
        out += out->arc != NO_ID && out->amount;
    }
    ARRAY_FREE(waiting);
    if (out == program->amounts.items)
        return;
    program->calls_metric = profile_metric(
        program->profile,
        (struct metric){.name = "calls", .shape = SHAPE_ARCS, .measure = MEASURE_CALLS});
    program->profile->metrics.items[program->calls_metric].is_approximate |=
        program->traits.starts_threads;
    time = time == NO_TIME ? time : clock_place(&program->profile->samples.clock, time);
    arcs_add(&program->profile->arcs, program->calls_metric, thread, time, program->amounts.items,
             (size_t)(out - program->amounts.items));
}

static bool knows_callee(struct gmon_program *program, uint64_t self)
{
    for (; program->callees_indexed < program->arcs.count; program->callees_indexed++)
        idmap_put(&program->callee_index, program->arcs.items[program->callees_indexed].self, 0);
    return idmap_get(&program->callee_index, self) != NO_ID;
}

bool gmon_knows_callees(struct gmon_program *program, const struct gmon_recording *recording,
                        uint64_t bias)
{
    for (size_t i = 0; i < recording->arcs.count; i++) {
        const uint64_t self = recording->arcs.items[i].self - bias;
        if ((i >= program->arcs.count || program->arcs.items[i].self != self) &&
            !knows_callee(program, self))
            return false;
    }
    return true;
}
