workerd.conf(5) "jobmanager"

# NAME

workerd.conf - the settings of workerd

# DESCRIPTION

The file is in libconfig's syntax, and every setting is optional. An unknown key
or a wrong value is an error that names its line. *workerd --check-config*
reads the file and starts nothing.

# SETTINGS

@ cat conf/workerd.conf

# SEE ALSO

*workerd*(8)
