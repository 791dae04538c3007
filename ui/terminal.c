#include "ui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <resolv.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/array.h"
#include "live/target.h"
#include "ui/style.h"
#include "ui/terminfo.h"

enum { ESCAPE_DELAY_MS = 25 };
/* Few descriptions have these, and a terminal that lacks them ignores them. */
#define MARK_PASTES "\033[?2004h"
#define LEAVE_PASTES "\033[?2004l"

static SCREEN *screen;
static FILE *keys;
static bool uses_mouse;
static int signal_fd = -1;
static atomic_bool is_entered, resized, interrupted, must_suspend;
static atomic_int fatal_signal;

/* Made ahead, since a crash can call nothing in curses. */
static struct termios shell_modes;
static char leaving[512];

static void send_sequence(const char *sequence)
{
    fputs(sequence, stdout);
    fflush(stdout);
}

static void leave_in_a_hurry(void)
{
    if (atomic_exchange(&is_entered, false)) {
        tcsetattr(STDOUT_FILENO, TCSANOW, &shell_modes);
        if (write(STDOUT_FILENO, leaving, strlen(leaving)) < 0)
            errno = 0; /* the terminal is gone, so there is nothing to restore */
    }
    target_abandon();
}

static void on_crash(int signal_number)
{
    const int saved_errno = errno;
    leave_in_a_hurry();
    raise(signal_number);
    errno = saved_errno;
}

static void on_signal(int signal_number)
{
    const int saved_errno = errno;
    if (signal_number == SIGWINCH || signal_number == SIGCONT)
        resized = true;
    else if (signal_number == SIGTSTP)
        must_suspend = true;
    else if (signal_number == SIGINT)
        interrupted = true;
    else
        fatal_signal = signal_number;
    eventfd_write(signal_fd, 1);
    errno = saved_errno;
}

/* Before curses starts, which then installs no handlers of its own. */
static void catch_signals(void)
{
    static char spare_stack[64 * 1024];
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    signal_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    const int noted[] = {SIGWINCH, SIGCONT, SIGTSTP, SIGINT,  SIGTERM,
                         SIGHUP,   SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(noted); i++)
        sigaction(noted[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  NULL);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGQUIT, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i],
                  &(struct sigaction){.sa_handler = on_crash,
                                      .sa_flags = (int)(SA_RESETHAND | SA_ONSTACK)},
                  NULL);
    set_out_of_memory_hook(leave_in_a_hurry);
}

static const char *capability(const char *name)
{
    const char *value = tigetstr(name);
    return value && (intptr_t)value != -1 ? value : "";
}

static SCREEN *find_screen(const char *term)
{
    SCREEN *found = newterm(term, stdout, keys);
    const char *builtin = found ? NULL : builtin_terminfo(term);
    if (!builtin)
        return found;
    setenv("TERMINFO", builtin, true);
    found = newterm(term, stdout, keys);
    unsetenv("TERMINFO");
    return found;
}

bool terminal_open(bool ascii, bool mouse, struct error *error)
{
    setlocale(LC_CTYPE, "");
    const char *term = getenv("TERM");
    term = term ? term : "";
    /* Standard input may be the profile, or a target's. */
    keys = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!keys)
        return fail(
            error,
            "there is no terminal to read keys from. Use `ssh -t`, or print a view with --report.");
    tcgetattr(STDOUT_FILENO, &shell_modes);
    catch_signals();
    /* An exported COLUMNS or LINES is of some earlier window. */
    use_env(false);
    use_tioctl(true);
    screen = find_screen(term);
    if (!screen || !*capability("cup")) {
        terminal_close();
        return fail(error,
                    "TERM='%s' is not a known terminal that can move its cursor. Try "
                    "TERM=xterm-256color, or print a view with --report.",
                    term);
    }
    uses_mouse = mouse;
    snprintf(leaving, sizeof leaving, LEAVE_PASTES "%s%s%s%s%s",
             mouse && *capability("kmous") ? "\033[?1006l\033[?1000l" : "", capability("sgr0"),
             capability("cnorm"), capability("rmkx"), capability("rmcup"));
    is_entered = true;
    style_choose(ascii || strcmp(nl_langinfo(CODESET), "UTF-8") != 0);
    return true;
}

void terminal_enter(void)
{
    cbreak();
    noecho();
    /* If Ctrl-C threw keys away after curses had seen them waiting, its read would block. */
    noqiflush();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    idlok(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    leaveok(stdscr, true);
    send_sequence(MARK_PASTES);
    if (uses_mouse) {
        mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
        mouseinterval(0);
    }
}

static void on_impatience(int signal_number)
{
    (void)signal_number;
    target_choose_stop(STOP_KILL);
}

void terminal_close(void)
{
    if (screen) {
        send_sequence(is_entered ? LEAVE_PASTES : "");
        endwin();
        delscreen(screen);
    }
    screen = NULL;
    is_entered = false;
    /* The command and the worker may take a while to stop. One Ctrl-C kills the first, and
     * another ends us. */
    signal(SIGTSTP, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = on_impatience, .sa_flags = (int)SA_RESETHAND},
              NULL);
}

int terminal_key_fd(void)
{
    return fileno(keys);
}

int terminal_signal_fd(void)
{
    return signal_fd;
}

/* Until step_back, the terminal is the shell's, and Ctrl-Z simply stops us. */
static struct sigaction step_aside(void)
{
    send_sequence(LEAVE_PASTES);
    endwin();
    is_entered = false;
    struct sigaction on_stop;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &on_stop);
    return on_stop;
}

static void step_back(const struct sigaction *on_stop)
{
    sigaction(SIGTSTP, on_stop, NULL);
    is_entered = resized = true;
    send_sequence(MARK_PASTES);
    eventfd_write(signal_fd, 1);
}

struct signals terminal_take_signals(void)
{
    eventfd_t ignored;
    eventfd_read(signal_fd, &ignored);
    if (atomic_exchange(&must_suspend, false)) {
        const struct sigaction on_stop = step_aside();
        target_pause_tracing(true);
        raise(SIGTSTP);
        target_pause_tracing(false);
        step_back(&on_stop);
    }
    struct winsize size;
    if (atomic_exchange(&resized, false) && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 &&
        size.ws_row && size.ws_col) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
    return (struct signals){atomic_exchange(&interrupted, false), fatal_signal};
}

void terminal_copy(const char *text)
{
    const size_t size = strlen(text) / 3 * 4 + 5;
    char *encoded = allocate(size);
    b64_ntop((const unsigned char *)text, strlen(text), encoded, size);
    char *sequence = format_string("\033]52;c;%s\a", encoded);
    send_sequence(sequence);
    free(sequence);
    free(encoded);
}

int terminal_lend(char *const *arguments)
{
    const struct sigaction on_stop = step_aside();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, terminal_key_fd(), STDIN_FILENO);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pid_t child;
    const int failure =
        posix_spawnp(&child, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    interrupted = false;
    step_back(&on_stop);
    return failure;
}
