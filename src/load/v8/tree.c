#include "load/v8/tree.h"

#include "base/text.h"
#include "load/scan.h"
#include "load/script_frames.h"

#define ANONYMOUS_NAME "(anonymous)"

enum { LONGEST_LAST_SAMPLE = 100 }; /* in mean intervals */

struct line_ticks {
    uint32_t line;
    uint64_t end; /* the sum of the ticks so far */
};

struct sampled_node {
    uint32_t parent;      /* its place among the nodes, or NO_ID */
    function_id function; /* NO_ID for V8's root */
    stack_id stack;       /* NO_ID until it is needed */
    bool is_idle, is_being_resolved;
    struct slice lines;
    uint64_t next_tick;
};

struct sample {
    stack_id stack;
    bool is_idle;
    int64_t time;
};

struct v8_tree {
    struct profile *profile;
    thread_id thread;
    series_id series[2]; /* running and idle; NO_ID until they are needed */
    ARRAY(struct sampled_node) nodes;
    struct idmap node_of_id;
    ARRAY(struct line_ticks) lines;
    ARRAY(uint32_t) path;

    int64_t clock, first_time;
    struct v8_tree *first_of_thread;
    int64_t added_until;  /* by all the trees of which this is the first */
    struct sample latest; /* it lasts until the next, so it has not been added */
    uint64_t amount, strays;
};

struct v8_tree *v8_tree_new(struct profile *profile, thread_id thread, int64_t start)
{
    struct v8_tree *tree = allocate(sizeof *tree);
    *tree = (struct v8_tree){
        .profile = profile, .thread = thread, .series = {NO_ID, NO_ID}, .clock = start};
    tree->first_of_thread = tree;
    return tree;
}

void v8_tree_share_thread(struct v8_tree *tree, struct v8_tree *first)
{
    tree->first_of_thread = first;
}

void v8_tree_free(struct v8_tree *tree)
{
    if (!tree)
        return;
    ARRAY_FREE(tree->nodes);
    idmap_free(&tree->node_of_id);
    ARRAY_FREE(tree->lines);
    ARRAY_FREE(tree->path);
    free(tree);
}

/* ---- Nodes ---- */

/* Any other URL, such as "node:fs", stands as it is. */
static const char *file_of_url(struct profile *profile, const char *url)
{
    struct line rest = {url, strlen(url)};
    if (!take_prefix(&rest, "file://"))
        return url;
    struct text path = {0};
    while (rest.length) {
        const bool is_escape = rest.length >= 3 && *rest.text == '%' &&
                               hex_digit(rest.text[1]) < 16 && hex_digit(rest.text[2]) < 16;
        const uint8_t byte = is_escape
                                 ? (uint8_t)(hex_digit(rest.text[1]) << 4 | hex_digit(rest.text[2]))
                                 : (uint8_t)*rest.text;
        text_add_n(&path, (const char *)&byte, 1);
        rest = line_after(rest, is_escape ? 3 : 1);
    }
    const char *file = profile_string(profile, text_string(&path));
    text_free(&path);
    return file;
}

static function_id function_of(struct profile *profile, const struct v8_node *node)
{
    if (!node->name)
        return profile_function(profile, NO_MODULE, UNKNOWN_NAME);
    const char *name = *node->name ? node->name : ANONYMOUS_NAME;
    const bool has_url = node->url && *node->url;
    if (!has_url && !node->line && !node->is_in_script)
        return strcmp(name, "(root)") == 0 ? NO_ID : built_in_function(profile, name);
    return function_defined_at(profile, name, has_url ? file_of_url(profile, node->url) : NULL,
                               node->line, node->column);
}

static void add_node(struct v8_tree *tree, const struct v8_chunk *chunk, const struct v8_node *node)
{
    struct sampled_node added = {.parent = NO_ID,
                                 .function = function_of(tree->profile, node),
                                 .stack = NO_ID,
                                 .is_idle = node->name && strcmp(node->name, "(idle)") == 0,
                                 .lines = {(uint32_t)tree->lines.count, 0}};
    uint64_t ticks = 0;
    for (uint32_t i = 0; i < node->positions.count; i++) {
        const struct v8_position position = chunk->positions.items[node->positions.start + i];
        if (position.ticks)
            ARRAY_PUSH(tree->lines, (struct line_ticks){position.line, ticks += position.ticks});
    }
    if (ticks && ticks < node->hits)
        ARRAY_PUSH(tree->lines, (struct line_ticks){0, node->hits});
    added.lines.count = (uint32_t)tree->lines.count - added.lines.start;
    if (node->id != NO_ID)
        idmap_put(&tree->node_of_id, node->id, (uint32_t)tree->nodes.count);
    ARRAY_PUSH(tree->nodes, added);
}

void v8_tree_add_nodes(struct v8_tree *tree, const struct v8_chunk *chunk)
{
    const uint32_t first = (uint32_t)tree->nodes.count;
    ARRAY_EACH (node, chunk->nodes)
        add_node(tree, chunk, node);
    for (uint32_t i = 0; i < chunk->nodes.count; i++) {
        const struct v8_node *node = &chunk->nodes.items[i];
        if (node->enclosing != NO_ID)
            tree->nodes.items[first + i].parent = first + node->enclosing;
        else if (node->parent != NO_ID)
            tree->nodes.items[first + i].parent = idmap_get(&tree->node_of_id, node->parent);
        for (uint32_t k = 0; k < node->children.count; k++) {
            const uint32_t child =
                idmap_get(&tree->node_of_id, chunk->children.items[node->children.start + k]);
            if (child != NO_ID && tree->nodes.items[child].stack == NO_ID)
                tree->nodes.items[child].parent = first + i;
        }
    }
    if (chunk->start_time >= 0 && !tree->amount)
        tree->clock = chunk->start_time;
}

static stack_id marked_root(struct profile *profile, const char *name)
{
    return stacks_intern(&profile->stacks, STACK_ROOT,
                         profile_named_frame(profile, NO_MODULE, name));
}

/* A node may come before its parent, and in a damaged file may be its own ancestor. */
static stack_id stack_of_node(struct v8_tree *tree, uint32_t index)
{
    struct profile *profile = tree->profile;
    struct sampled_node *nodes = tree->nodes.items;
    uint32_t at = index;
    for (; at != NO_ID && nodes[at].stack == NO_ID && !nodes[at].is_being_resolved;
         at = nodes[at].parent) {
        nodes[at].is_being_resolved = true;
        ARRAY_PUSH(tree->path, at);
    }
    stack_id stack = at == NO_ID                ? STACK_ROOT
                     : nodes[at].stack == NO_ID ? marked_root(profile, TRUNCATED_NAME)
                                                : nodes[at].stack;
    while (tree->path.count) {
        struct sampled_node *node = &nodes[tree->path.items[--tree->path.count]];
        if (node->function != NO_ID)
            stack =
                stacks_intern(&profile->stacks, stack, profile_frame(profile, node->function, 0));
        node->stack = stack;
    }
    return stack;
}

/* V8 gives lines only for the innermost frame. */
static stack_id stack_at_line(struct v8_tree *tree, uint32_t index, uint32_t line)
{
    struct profile *profile = tree->profile;
    const stack_id stack = index == NO_ID ? STACK_ROOT : stack_of_node(tree, index);
    if (stack == STACK_ROOT)
        return marked_root(profile, UNKNOWN_NAME);
    const function_id function = tree->nodes.items[index].function;
    const char *file = function == NO_ID ? NULL : profile->functions.items[function].file;
    if (!line || !file)
        return stack;
    return stacks_intern(&profile->stacks, profile->stacks.nodes.items[stack].parent,
                         profile_frame_at_line(profile, function, file, line));
}

/* A .cpuprofile counts each node's samples by line, but does not say which were where. Steps of a
 * prime size visit every tick once, and spread each line over the run. */
static uint32_t next_line_of(const struct v8_tree *tree, struct sampled_node *node)
{
    if (!node->lines.count)
        return 0;
    const struct line_ticks *lines = &tree->lines.items[node->lines.start];
    uint32_t low = 0, high = node->lines.count - 1;
    node->next_tick = (node->next_tick + UINT64_C(2654435761)) % lines[high].end;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (lines[middle].end <= node->next_tick)
            low = middle + 1;
        else
            high = middle;
    }
    return lines[low].line;
}

/* ---- Samples ---- */

static series_id series_of(struct v8_tree *tree, struct metric metric, bool is_idle)
{
    if (tree->series[is_idle] == NO_ID)
        tree->series[is_idle] =
            samples_series(&tree->profile->samples,
                           (struct series){.metric = profile_metric(tree->profile, metric),
                                           .thread = tree->thread,
                                           .type = NO_ID,
                                           .state = is_idle ? THREAD_ASLEEP : THREAD_RUNNING});
    return tree->series[is_idle];
}

/* V8 samples by the clock on the wall, and unevenly. As in Chrome's DevTools, a sample stands for
 * the time until the next. */
static void add_latest(struct v8_tree *tree, int64_t until)
{
    static const struct metric js_time = {
        .name = "js-time", .unit = UNIT_SECONDS, .measure = MEASURE_CPU, .tally = TALLY_SAMPLES};
    const struct sample sample = tree->latest;
    int64_t *added_until = &tree->first_of_thread->added_until;
    if (until < *added_until)
        return;
    const series_id series = series_of(tree, js_time, sample.is_idle);
    const uint64_t from = (uint64_t)MAXIMUM(sample.time, *added_until), to = (uint64_t)until;
    *added_until = until;
    samples_add_span(&tree->profile->samples, series, sample.stack, from, to, 1);
    trace_add(tree->profile, sample_span(series, sample.stack, to, to - from));
}

void v8_tree_add_samples(struct v8_tree *tree, const struct v8_chunk *chunk, size_t first,
                         size_t end)
{
    for (size_t i = first; i < end; i++) {
        const uint32_t index = idmap_get(&tree->node_of_id, chunk->samples.items[i]);
        struct sampled_node *node = index == NO_ID ? NULL : &tree->nodes.items[index];
        const uint32_t line = i < chunk->lines.count ? chunk->lines.items[i]
                              : node                 ? next_line_of(tree, node)
                                                     : 0;
        tree->strays += !node;
        tree->clock =
            MAXIMUM(MINIMUM(tree->clock + chunk->deltas.items[i], (int64_t)LATEST_TIME), 0);
        /* Now and then a sample is dated before the one ahead of it. */
        const int64_t time = MAXIMUM(tree->clock, tree->latest.time);
        if (tree->amount++)
            add_latest(tree, time);
        else
            tree->first_time = time;
        tree->latest =
            (struct sample){stack_at_line(tree, index, line), node && node->is_idle, time};
    }
}

void v8_tree_end(struct v8_tree *tree, int64_t time)
{
    if (!tree->amount)
        return;
    const int64_t last = tree->latest.time;
    const int64_t mean = (last - tree->first_time) / (int64_t)MAXIMUM(tree->amount - 1, 1);
    /* A sampler that stopped long before the end saw nothing of what ran then. */
    const bool ends_soon = time >= last && (!mean || (time - last) / LONGEST_LAST_SAMPLE <= mean);
    add_latest(tree, ends_soon ? time : last + mean);
}

static void add_total(struct v8_tree *tree, uint32_t index, uint32_t line, uint64_t amount,
                      bool is_of_heap)
{
    static const struct metric samples = {
        .name = "samples", .measure = MEASURE_CPU, .tally = TALLY_SAMPLES};
    static const struct metric bytes = {
        .name = "heap-bytes", .unit = UNIT_BYTES, .is_approximate = true};
    if (!amount)
        return;
    const bool is_idle = !is_of_heap && index != NO_ID && tree->nodes.items[index].is_idle;
    samples_add(&tree->profile->samples, series_of(tree, is_of_heap ? bytes : samples, is_idle),
                stack_at_line(tree, index, line), NO_TIME, amount, is_of_heap ? 0 : amount);
    tree->amount += amount;
}

void v8_tree_add_totals(struct v8_tree *tree, const struct v8_chunk *chunk)
{
    for (uint32_t index = 0; index < chunk->nodes.count; index++) {
        const struct v8_node *node = &chunk->nodes.items[index];
        const struct slice lines = tree->nodes.items[index].lines;
        if (chunk->is_of_heap || !lines.count) {
            add_total(tree, index, 0, chunk->is_of_heap ? node->bytes : node->hits,
                      chunk->is_of_heap);
            continue;
        }
        const struct line_ticks *ticks = &tree->lines.items[lines.start];
        for (uint32_t i = 0; i < lines.count; i++)
            add_total(tree, index, ticks[i].line, ticks[i].end - (i ? ticks[i - 1].end : 0), false);
    }
    /* Other writers than V8 leave the hit counts out. */
    const bool has_hits = tree->amount;
    for (size_t i = 0; !has_hits && i < chunk->samples.count; i++) {
        const uint32_t index = idmap_get(&tree->node_of_id, chunk->samples.items[i]);
        tree->strays += index == NO_ID;
        add_total(tree, index, 0, 1, false);
    }
}

uint64_t v8_tree_amount(const struct v8_tree *tree)
{
    return tree->amount;
}

uint64_t v8_tree_strays(const struct v8_tree *tree)
{
    return tree->strays;
}
