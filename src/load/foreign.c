#include "load/foreign.h"

#include "base/system.h"
#include "load/scan.h"

struct mark {
    const char *bytes;
    size_t size;
};

/* clang-format off */
#define MARK(literal) {literal, sizeof(literal) - 1}
/* clang-format on */

struct foreign {
    const char *what;
    /* It has `magic` at `offset`, and `word` anywhere in its start. Either may be missing. */
    struct mark magic;
    size_t offset;
    const char *word;
    bool is_json;
    /* FILE stands for the file. One with a `result` writes that to its standard output. */
    const char *command, *result;
    const char *advice; /* after the command, or in place of one */
};

#define FOLDED "stacks.folded"
#define JQ(program) \
    .is_json = true, .result = FOLDED, .command = "zcat -f FILE | jq -r '" program "'"
#define UNPACKED "Then open what comes out."
#define PPROF(kind) kind, .command = "go tool pprof -proto PROGRAM FILE", .result = "profile.pb.gz"
#define REPORT_OF(tool, source) \
    "the text of " tool, .advice = "Open the " source " that it was made from."

/* The first that fits wins, so archives come before what they may hold. */
/* clang-format off */
static const struct foreign kinds[] = {
    {"a tar archive", MARK("ustar"), 257, .command = "tar xf FILE", .advice = UNPACKED},
    {"a zip archive", MARK("PK\3\4"), .command = "unzip FILE", .advice = UNPACKED},
    {"a 7-Zip archive", MARK("7z\xbc\xaf"), .command = "7z x FILE", .advice = UNPACKED},
    {"compressed with bzip2", MARK("1AY&SY"), 4, .command = "bzip2 -dc FILE", .result = "profile"},
    {"compressed with lz4", MARK("\x04\x22\x4d\x18"), .command = "lz4 -dc FILE", .result = "profile"},
    {"text in UTF-16", MARK("\xff\xfe"), .command = "iconv -f UTF-16 -t UTF-8 FILE", .result = "profile.txt"},
    {"text in UTF-16", MARK("\xfe\xff"), .command = "iconv -f UTF-16 -t UTF-8 FILE", .result = "profile.txt"},
    {"a Git LFS pointer, not the profile", MARK("version https://git-lfs"),
     .advice = "Fetch the file with `git lfs pull`."},

    {"a Java Flight Recorder (JFR) file", MARK("FLR\0"), .result = FOLDED,
     .command = "jfr print --json --stack-depth 2048 --events jdk.ExecutionSample FILE | jq -r '.recording.events[] | "
                "[.values.stackTrace.frames[]?.method | \"\\(.type.name | gsub(\"/\"; \".\")).\\(.name)\"] | reverse | join(\";\") + \" 1\"'"},
    {PPROF("a gperftools CPU profile"), .magic = MARK("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")},
    {PPROF("a gperftools CPU profile"), .magic = MARK("\0\0\0\0\3\0\0\0\0\0\0\0")},
    {PPROF("a heap profile in gperftools' text format"), .magic = MARK("heap profile: ")},
    {"a jemalloc heap profile", MARK("heap_v2/"), .command = "jeprof --collapsed PROGRAM FILE | sed 's/<[0-9a-f]\\{16\\}>//g'",
     .result = FOLDED},
    {"a raw heaptrack recording, with no names yet", MARK("v 1"), .word = "\nm ", .result = "heaptrack.txt",
     .command = "zstd -dcf FILE | /usr/lib/heaptrack/libexec/heaptrack_interpret"},

    {"a DHAT heap profile", .word = "\"dhatFileVersion\"",
     JQ(".ftbl as $f | .pps[] | ([$f[.fs[]] | sub(\"^0x[0-9A-F]+: \"; \"\")] | reverse | join(\";\")) + \" \\(.tb)\"")},
    {"a speedscope profile", .word = "speedscope.app/file-format-schema",
     JQ(".shared.frames as $f | .profiles[] | [.samples, .weights] | transpose[] | "
        "([$f[.[0][]] | .name + if .file and .line then \" (\\(.file):\\(.line))\" else \"\" end] | join(\";\")) + \" \\(.[1])\""),
     .advice = "That takes its sampled profiles."},
    {"a Firefox Profiler profile, as samply writes", .is_json = true, .word = "\"preprocessedProfileVersion\"",
     .advice = "Open it with the Firefox Profiler, or record the program with `proftui -- COMMAND`."},
    {"a Firefox Profiler profile in Gecko's own format", .word = "\"stackwalk\"",
     JQ(".threads[] | . as $t | .stackTable as $s | .samples.data[][0] | values | [recurse($s.data[.][$s.schema.prefix] | values) | "
        "$t.stringTable[$t.frameTable.data[$s.data[.][$s.schema.frame]][0]]] | reverse | join(\";\") + \" 1\""),
     .advice = "That takes its first process, and gives native code as addresses."},
    {"an SVG picture, such as a flame graph", MARK("<"), .word = "<svg",
     .advice = "Open the profile, or the folded stacks, that it was drawn from."},

    {REPORT_OF("gprof", "gmon.out"), .word = "Flat profile:"},
    {REPORT_OF("gprof", "gmon.out"), .word = "index % time"},
    {REPORT_OF("`perf report`", "perf.data"), .word = "# Overhead"},
    {REPORT_OF("`perf report`", "perf.data"), .word = "# Children"},
    {REPORT_OF("mprof-report", ".mlpd"), .word = "Mono log profiler data"},
    {REPORT_OF("callgrind_annotate", "callgrind.out"), .word = "Profile data file '"},
    {"gcov's annotated source", .word = "0:Source:",
     .advice = "Open the .gcda file, or the output of `gcov --json-format`."},
};
/* clang-format on */

static bool opens_as_json(struct bytes head)
{
    for (struct line line; next_line(&head, &line);) {
        skip_blanks(&line);
        if (line.length)
            return *line.text == '{' || *line.text == '[';
    }
    return false;
}

static const struct foreign *kind_of(struct bytes head)
{
    head.size = MINIMUM(head.size, PROBE_SIZE);
    for (const struct foreign *kind = kinds; head.size && kind < kinds + COUNT_OF(kinds); kind++)
        if (head.size >= kind->offset + kind->magic.size &&
            (!kind->magic.size ||
             memcmp(head.data + kind->offset, kind->magic.bytes, kind->magic.size) == 0) &&
            (!kind->is_json || opens_as_json(head)) &&
            (!kind->word || memmem(head.data, head.size, kind->word, strlen(kind->word))))
            return kind;
    return NULL;
}

bool is_foreign(struct bytes head)
{
    return kind_of(head);
}

/* The user will paste it into a shell. */
static void add_command(struct text *text, const struct foreign *kind, const char *name)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+,./-";
    const char *file = strstr(kind->command, "FILE");
    const char *quote = name[strspn(name, plain)] ? "'" : "";
    text_format(text, "%.*s%s%s", (int)(file - kind->command), kind->command, quote,
                *name == '-' ? "./" : "");
    for (; *name; name++)
        text_add_n(text, *name == '\'' ? "'\\''" : name, *name == '\'' ? 4 : 1);
    text_format(text, "%s%s", quote, file + strlen("FILE"));
}

static void explain_kind(const struct foreign *kind, const char *name, struct error *error)
{
    struct text remedy = {0};
    if (kind->command) {
        text_add(&remedy, " Convert it with `");
        add_command(&remedy, kind, strcmp(name, STANDARD_INPUT_NAME) == 0 ? "FILE" : name);
        if (kind->result)
            text_format(&remedy, " > %s`, and open that.", kind->result);
        else
            text_add(&remedy, "`.");
    }
    if (kind->advice)
        text_format(&remedy, " %s", kind->advice);
    fail(error, "%s: this is %s.%s", name, kind->what, text_string(&remedy));
    text_free(&remedy);
}

static bool is_source_file(const char *name)
{
    static const char *const suffixes[] = {".c",   ".h",  ".cc",  ".cpp", ".cxx",
                                           ".hpp", ".f",  ".f90", ".F90", ".adb",
                                           ".ads", ".ml", ".rs",  ".cs",  ".go"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (ends_with(name, suffixes[i]))
            return true;
    return false;
}

static const char *explain_other(const char *name, struct bytes head)
{
    if (!head.size)
        return "the file is empty. Its profiler has written nothing yet, or was stopped first: "
               "let the program exit normally and open it again.";
    if (ends_with(name, ".gcno"))
        return "this is the compiler's half of gcov's data, with no counts. Open the .gcda file "
               "that the program writes beside it.";
    if (!memchr(head.data, '\n', head.size) && !memchr(head.data, '\0', head.size) &&
        memchr(head.data, '\r', head.size))
        return "its lines end in carriage returns alone. Convert it with `tr '\\r' '\\n'`.";
    return "not a profile that proftui knows, or its start is damaged. Open a gmon.out, "
           "perf.data, .mlpd, callgrind, gcov, gmem.out, heaptrack, massif, pprof, .cpuprofile or "
           "cProfile file, a Chrome trace, `perf script` text or folded stacks.";
}

void explain_unrecognised(const char *name, struct bytes head, struct error *error)
{
    const struct foreign *kind = kind_of(head);
    if (head.size && is_source_file(name))
        fail(error,
             "%s: this is source code, not a profile. Run its program under `proftui -- COMMAND`, "
             "or build it with -pg and open the gmon.out that a run leaves.",
             name);
    else if (kind)
        explain_kind(kind, name, error);
    else
        fail(error, "%s: %s", name, explain_other(name, head));
}
