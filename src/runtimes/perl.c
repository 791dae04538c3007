#include "model/runtime.h"

const struct runtime_traits perl_runtime = {
    .name = "Perl",
    .programs = STRINGS("perl", "perl5*"),
    .libraries = STRINGS("libperl.so*"),
    .symbols = STRINGS("perl_run"),
    .own_profiler = "For those, use Devel::NYTProf.",
    .namespaces = STRINGS("Perl_safesys"),
};
