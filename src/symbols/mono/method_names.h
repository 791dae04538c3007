/* method_names.h - from the names that a C# compiler makes up to those that the programmer wrote.
 *
 *   Shop/<Load>c__async0:MoveNext ()         Shop:Load (async)
 *   Shop/<Items>c__Iterator1:MoveNext ()     Shop:Items (iterator)
 *   Shop/<Items>c__Iterator1:Dispose ()      Shop:Items.Dispose ()
 *   Shop/<Load>d__3:MoveNext ()              Shop:Load (async or iterator)
 *   Shop/<>c:<Main>b__0_1 (int)              Shop:Main.lambda0_1 (int)
 *   Shop:<Main>g__Add|0_0 (int)              Shop:Main.Add (int) */
#ifndef PROFTUI_MONO_METHOD_NAMES_H
#define PROFTUI_MONO_METHOD_NAMES_H

#include <stdbool.h>

/* NULL if the compiler did not make `name` up. The caller frees it. */
char *mono_name_as_written(const char *name);
/* Mono calls dynamic methods wrappers too, but they hold the program's own generated code. */
bool mono_name_is_glue(const char *name);

#endif
