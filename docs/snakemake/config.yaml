# A Snakemake 7 profile: snakemake --profile THIS-FOLDER
cluster: >-
  jm submit --in-place --name snakemake-{rule} --cpus {threads} --memory {resources.mem_mb}M --
cluster-status: status
cluster-cancel: jm cancel
default-resources: [mem_mb=1000]
jobs: 1000
