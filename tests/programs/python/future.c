/* Exports what a Python 3.99 would. Nothing of its state may be touched. */
#include <stdlib.h>
#include <time.h>

// NOLINTBEGIN
const unsigned long Py_Version = 0x036300f0;
char PyCode_Type[8], _PyRuntime[8];
void *volatile block;

void *PyGILState_GetThisThreadState(void)
{
    abort();
}

void _PyEval_EvalFrameDefault(void)
{
    while (clock() < CLOCKS_PER_SEC / 10) {
        block = malloc(100000);
        free(block);
    }
}
// NOLINTEND

int main(void)
{
    _PyEval_EvalFrameDefault();
    return 0;
}
