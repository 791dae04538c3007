/* sandbox.h - leaving a process before it confines itself with seccomp, which could kill it for a
 * system call of ours. */
#ifndef PROFTUI_AGENT_SANDBOX_H
#define PROFTUI_AGENT_SANDBOX_H

/* The program is about to call seccomp with these arguments. */
void sandbox_before_seccomp(long operation, long flags, const void *argument);

#endif
