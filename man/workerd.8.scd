workerd(8) "jobmanager"

# NAME

workerd - run a cluster's tasks on this machine

# SYNOPSIS

*workerd* [--config FILE] [--state DIR] [--join TOKEN | --profile FILE] [OPTIONS]

# DESCRIPTION

A worker connects to its manager and runs one task in each of its slots. When a
task ends, is cancelled or times out, every process that it started ends too.

A worker that joined with a token from *jm invite --worker* runs everyone's
tasks, each user's under a separate account, and needs root for that. One that
was started with *--profile* runs only that user's tasks, as the account that
started it.

It stays in the foreground and logs to stderr. When it is stopped, its tasks
return to the queue. *jm setup worker* makes it a service.

After SIGUSR2 it exits with status 75 once it has no task, and the service
starts it again. An upgrade of the package sends that, and so does needrestart.

# OPTIONS

A flag beats the same setting in the file. With *--state* no file is needed.

@flags workerd

# SEE ALSO

*workerd.conf*(5), *jobmanagerd*(8), *jm-worker*(1), *jm-invite*(1),
*nodestatus*(1)
