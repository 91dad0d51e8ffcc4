jm-watch(1)

# NAME

jm-watch - the part of jm that shows the cluster

# DESCRIPTION

*jm* runs this program, from its own folder, for *jm dashboard*, *jm top* and *jm metrics*. Use
those commands.

# SEE ALSO

*jm*(1), *jm-dashboard*(1), *jm-top*(1), *jm-metrics*(1)
