/* The public calls that meet plugins: opening an inbox, and asking which plugin feeds a port. */
#include "runtime/control/control.h"
#include "runtime/plugins/inbox.h"

nt_inbox *nt_inbox_open(nt_engine *engine, const char *name, size_t capacity) {
    if (!(name || nt_engine_refuse(engine, "the inbox's name is NULL")) ||
        !nt_control_enter(engine))
        return NULL;
    nt_inbox *inbox =
        nt_inbox_reserve(&engine->plugin_shared.inboxes, name, capacity, &engine->failure);
    nt_control_leave(engine);
    return inbox;
}

const char *nt_fed_by(const nt_engine *engine, nt_port port) {
    const char *name = NULL;
    for (size_t i = 0; i < engine->plugins->count; ++i) {
        for (const nt_binding *binding = engine->plugins->items[i]->bindings; binding;
             binding = binding->next)
            name = binding->feeds && binding->handle == port ? engine->plugins->items[i]->host.name
                                                             : name;
    }
    return name;
}
