/* The handlers note what came and when, and the rest is decided outside them. */
#include "tools/neurotick/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "kernels/support/processor.h"

/* `timeout` and some supervisors send one signal twice: to the process, and to its group. */
#define ECHO_NS (500 * NT_MILLISECOND_NS)

/* A shell passes a hang-up on as an ordinary SIGHUP, a little before or after the terminal goes. */
#define BEFORE_LOSS_NS (250 * NT_MILLISECOND_NS)
#define AFTER_LOSS_NS NT_SECOND_NS

static _Atomic(nt_engine *) routed;
static _Atomic int64_t stopped_ns;
static _Atomic int64_t hang_up_ns;
static atomic_bool suspend_asked;
static atomic_bool saving;

static unsigned terminals;
static int64_t quiet_until_ns;

static void take_stop(int number) {
    nt_engine *engine = routed;
    if (!stopped_ns)
        stopped_ns = nt_now_ns();
    if (engine)
        nt_stop(engine);
    if (!saving && nt_now_ns() - stopped_ns > ECHO_NS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void take_hang_up(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    if (info->si_code != SI_KERNEL && !hang_up_ns)
        hang_up_ns = nt_now_ns();
}

static void take_suspend(int number) {
    (void)number;
    suspend_asked = true;
}

/* A bit for each standard stream that is on a live terminal, and one for the controlling one. */
static unsigned find_terminals(void) {
    const int controlling = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    unsigned found = controlling >= 0;
    if (controlling >= 0)
        close(controlling);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream)
        found = found << 1 | (unsigned)isatty(stream);
    return found;
}

void signals_start(void) {
    terminals = find_terminals();
    sigaction(
        SIGHUP,
        &(struct sigaction){.sa_sigaction = take_hang_up, .sa_flags = SA_RESTART | SA_SIGINFO},
        NULL);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGTTIN, SIG_IGN);
}

void signals_route(nt_engine *engine, bool real_time) {
    routed = engine;
    const struct sigaction stop = {.sa_handler = take_stop, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    if (real_time)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = take_suspend, .sa_flags = SA_RESTART},
                  NULL);
}

void signals_attend(nt_engine *engine) {
    if (atomic_exchange(&suspend_asked, false))
        fputs("\nneurotick: a loop in real time is not suspended; Ctrl-C ends it\n", stderr);
    const int64_t asked_ns = hang_up_ns;
    const int64_t now = nt_now_ns();
    const unsigned left = terminals ? terminals & find_terminals() : 0;
    if (left != terminals)
        quiet_until_ns = now + AFTER_LOSS_NS;
    terminals = left;
    if (!asked_ns || (terminals && now - asked_ns < BEFORE_LOSS_NS))
        return;
    hang_up_ns = 0;
    if (asked_ns > quiet_until_ns)
        nt_reload_soon(engine);
}

void signals_protect_save(bool on) {
    saving = on;
}

bool signals_stopped(void) {
    return stopped_ns;
}
