/* The public calls that give commands and start services. */
#include <stdlib.h>

#include "runtime/control/command_names.h"
#include "runtime/control/commands.h"
#include "runtime/control/control.h"

nt_status nt_command_run(nt_engine *engine, nt_command command, const char *argument) {
    if (!nt_command_check(command, argument, &engine->failure) || !nt_control_enter(engine))
        return nt_engine_status(engine, false);
    nt_control *control = engine->control;
    nt_command_call call = {.control = control, .direct = true, .failure = &engine->failure};
    char *answer = nt_command_call_run(&call, command, argument);
    const nt_status status = nt_engine_status(engine, nt_engine_checked(engine, answer));
    nt_command_call_release(&call);
    nt_control_leave(engine);
    if (answer) {
        free(control->answer);
        control->answer = answer;
    }
    return status;
}

const char *nt_last_answer(const nt_engine *engine) {
    return engine->control->answer ? engine->control->answer : "";
}

nt_status nt_command_post(nt_engine *engine, nt_command command, const char *argument,
                          nt_error *error) {
    nt_failure failure = {0};
    nt_command_queue_add(&engine->control->queue, command, argument, -1, &failure);
    return nt_write_error(&failure, error);
}

void nt_reload_soon(nt_engine *engine) {
    atomic_store(&engine->control->reload_wanted, true);
}

nt_status nt_serve(nt_engine *engine, const nt_services *given) {
    nt_services services;
    if (!nt_read_sized(&services, sizeof services, given, "nt_services", &engine->failure) ||
        !nt_control_enter(engine))
        return nt_engine_status(engine, false);
    nt_control *control = engine->control;
    const bool serving = nt_services_replace(&control->services, services, &control->versions,
                                             &control->queue, engine, &engine->failure);
    nt_control_leave(engine);
    return nt_engine_status(engine, serving);
}
