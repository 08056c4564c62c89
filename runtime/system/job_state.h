/* The word through which one thread hands a job to another. */
#ifndef NT_RUNTIME_SYSTEM_JOB_STATE_H
#define NT_RUNTIME_SYSTEM_JOB_STATE_H

typedef enum job_state {
    IDLE,
    OFFERED,
    TAKEN,
    QUIT
} job_state;

#endif
