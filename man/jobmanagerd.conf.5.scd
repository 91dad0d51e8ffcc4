jobmanagerd.conf(5) "jobmanager"

# NAME

jobmanagerd.conf - the settings of jobmanagerd

# DESCRIPTION

The file is in libconfig's syntax, and every setting is optional. An unknown key
or a wrong value is an error that names its line. *jobmanagerd --check-config*
reads the file and starts nothing.

# SETTINGS

@ cat conf/jobmanagerd.conf

# SEE ALSO

*jobmanagerd*(8)
