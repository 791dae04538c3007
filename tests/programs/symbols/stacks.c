/* Faults below a chain of calls that its argument chooses, and writes its registers, in DWARF's
 * order, and its stack to standard output. */
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, weak)) /* so that no caller knows what is inside */
#define AFTER() __asm__ volatile("" ::: "memory")

typedef void step(void);
static char *stack_end;

static void dump(int number, siginfo_t *info, void *context)
{
    const mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
    uint64_t registers[33] = {0};
#ifdef __x86_64__
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < 17; i++)
        registers[i] = saved->gregs[order[i]];
    char *sp = (char *)registers[7];
#else
    memcpy(registers, saved->regs, sizeof registers);
    char *sp = (char *)registers[31];
#endif
    _exit(write(1, registers, sizeof registers) < 0 || write(1, sp, stack_end - sp) < 0);
}

KEPT void fault(void)
{
    *(volatile int *)8 = 0;
}

/* None of these has a table, but for the last, whose table is wrong. */
void bare_leaf(void), bare_framed(step *), bare_frameless(step *), restorer(void),
    misdescribed(step *);
#define BARE(name, code)                                                             \
    __asm__(".text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" code \
            "\n.size " #name ", .-" #name)
#ifdef __x86_64__
BARE(bare_leaf, "push %rbx; push %r12; movl $0, 8");
BARE(bare_framed, "push %rbp; mov %rsp, %rbp; sub $256, %rsp; call *%rdi; leave; ret");
BARE(bare_frameless, "push %rbp; mov $1, %ebp; sub $256, %rsp; call *%rdi; ud2");
BARE(restorer, "nop; mov $15, %rax; syscall");
BARE(misdescribed, ".cfi_startproc; push $5; push $6; push $7; call *%rdi; ud2; .cfi_endproc");
#else
BARE(bare_leaf, "mov x0, 8; str wzr, [x0]");
BARE(bare_framed, "stp x29, x30, [sp, -256]!; mov x29, sp; blr x0; brk 0");
BARE(restorer, "nop; mov x8, 139; svc 0");
#define bare_frameless bare_framed
#define misdescribed bare_framed
#endif

/* Leaves return addresses all over the stack below its caller. */
/* NOLINTNEXTLINE(misc-no-recursion) */
KEPT void litter(int depth)
{
    void (*volatile again)(int) = litter;
    if (depth && depth % 2)
        again(depth - 1);
    else if (depth)
        litter(depth - 1);
    AFTER();
}

KEPT void keep(void *memory)
{
}

KEPT void variable_frame(step *next, size_t size)
{
    char unwritten[300];
    keep(unwritten);
    keep(alloca(size));
    next();
    AFTER();
}

KEPT void calls_fault(void)
{
    fault();
    AFTER();
}

KEPT void calls_twice(int is_first)
{
    if (is_first)
        fault();
    keep(NULL);
    fault();
    AFTER();
}

KEPT void jumps_on(void)
{
    calls_fault();
}

KEPT void handler(int number)
{
    fault();
    AFTER();
}

KEPT void interrupted(void)
{
    __builtin_trap();
}

/* glibc would put in a restorer of its own. */
static void handle_with_restorer(int number)
{
    const struct {
        void *handler;
        unsigned long flags;
        void *restorer;
        uint64_t mask;
    } action = {handler, 0x04000000 | SA_SIGINFO,
                (char *)restorer + (sizeof(mcontext_t) > 1024 ? 4 : 1)};
    syscall(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
}

KEPT void outer(const char *choice)
{
    litter(60);
    if (!strcmp(choice, "variable"))
        variable_frame(calls_fault, 64);
    else if (!strcmp(choice, "direct"))
        calls_fault();
    else if (!strcmp(choice, "twice"))
        calls_twice(0);
    else if (!strcmp(choice, "jump"))
        jumps_on();
    else if (!strcmp(choice, "pointer"))
        variable_frame(fault, 64);
    else if (!strcmp(choice, "leaf"))
        bare_leaf();
    else if (!strcmp(choice, "framed"))
        bare_framed(calls_fault);
    else if (!strcmp(choice, "frameless"))
        bare_frameless(calls_fault);
    else if (!strcmp(choice, "misdescribed"))
        misdescribed(calls_fault);
    else
        interrupted();
    AFTER();
}

int main(int count, char **arguments)
{
    static char room[1 << 16];
    stack_end = (char *)arguments;
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = dump, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    for (int number = SIGILL; number <= SIGTRAP; number++)
        if (!strcmp(arguments[1], "restorer"))
            handle_with_restorer(number);
        else
            signal(number, handler);
    outer(arguments[1]);
    AFTER();
}
