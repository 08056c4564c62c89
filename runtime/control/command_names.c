/* Names each nt_command, and checks a command's argument. */
#include "runtime/control/command_names.h"

#include "kernels/support/memory.h"

const char *const nt_command_names[] = {
    [NT_RELOAD] = "reload",     [NT_SET] = "set",   [NT_UNSET] = "unset",
    [NT_REVERT] = "revert",     [NT_SAVE] = "save", [NT_FREEZE] = "freeze",
    [NT_UNFREEZE] = "unfreeze", [NT_GET] = "get",   NULL};

bool nt_command_check(nt_command command, const char *argument, nt_failure *failure) {
    if ((unsigned)command >= NT_COUNT(nt_command_names) - 1)
        return nt_fail(failure, NT_FAILED_ARGUMENT, "%d is not a command", (int)command);
    if (!argument && (command == NT_SET || command == NT_UNSET))
        return nt_fail(failure, NT_FAILED_ARGUMENT, "'%s' needs %s", nt_command_names[command],
                       command == NT_SET ? "PATH=VALUE" : "a key's path");
    return !argument || (command != NT_REVERT && command != NT_FREEZE && command != NT_UNFREEZE) ||
           nt_fail(failure, NT_FAILED_ARGUMENT, "'%s' takes no argument",
                   nt_command_names[command]);
}
