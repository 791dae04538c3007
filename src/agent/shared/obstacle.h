/* obstacle.h - why the agent cannot be loaded into a program. */
#ifndef PROFTUI_AGENT_OBSTACLE_H
#define PROFTUI_AGENT_OBSTACLE_H

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_STATIC,
    OBSTACLE_PRIVILEGED,  /* setuid, setgid or file capabilities */
    OBSTACLE_FOREIGN,     /* built for another architecture */
    OBSTACLE_UNREACHABLE, /* it would not find the library: it has another root, say */
    OBSTACLE_SANDBOX,     /* it has the agent, but forbids itself system calls */
    OBSTACLE_OWN_MALLOC,  /* it has the agent, but its own definition comes first */
    OBSTACLE_BYPASSED,    /* it was started past our hooks */
    OBSTACLE_COUNT,
};

/* A script has that of its interpreter. Safe between vfork and exec. */
enum obstacle obstacle_of(const char *path);

#endif
