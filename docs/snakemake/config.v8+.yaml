# Snakemake 8 and later read this one. It needs snakemake-executor-plugin-cluster-generic.
executor: cluster-generic
cluster-generic-submit-cmd: jm-submit
cluster-generic-status-cmd: jm-status
cluster-generic-cancel-cmd: jm-cancel
cluster-generic-cancel-nargs: 50 # Snakemake gives each call two seconds
default-resources: [mem_mb=1000]
jobs: 1000
# Without source-cache, which lies in a home folder that a task may not see.
shared-fs-usage: [persistence, input-output, software-deployment, sources, storage-local-copies]
