#include "model/runtime.h"

const struct runtime_traits php_runtime = {
    .name = "PHP",
    .programs = STRINGS("php", "php[0-9]*", "php-fpm*", "php-cgi*"),
    .libraries = STRINGS("libphp*"),
    .symbols = STRINGS("zend_execute"),
    .own_profiler = "For those, run it with Xdebug's xdebug.mode=profile, and open the file that "
                    "it writes.",
    .heap_remedy = "For its objects, use Xdebug's profiler.",
};
