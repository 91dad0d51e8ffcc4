jobmanagerd(8) "jobmanager"

# NAME

jobmanagerd - keep a cluster's queue, and hand its tasks to workers

# SYNOPSIS

*jobmanagerd* [--config FILE] [--state DIR] [OPTIONS]

# DESCRIPTION

The manager takes jobs from clients and gives their tasks to workers, oldest job
first. It answers nothing before it is on disk, and every connection is
encrypted. Workers and clients connect to it; it connects to nobody.

It stays in the foreground and logs to stderr. Tasks go on while it is stopped,
and it takes up their results when it starts again. *jm setup manager* makes it
a service.

# OPTIONS

A flag beats the same setting in the file. With *--state* no file is needed.

@flags jobmanagerd

# FILES

_DIR/admin.profile_
	Written at the first start. Whoever can read it is an admin of the cluster.

# SEE ALSO

*jobmanagerd.conf*(5), *workerd*(8), *jm*(1), *jm-backup*(1), *nodestatus*(1)
