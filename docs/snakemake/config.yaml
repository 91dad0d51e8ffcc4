# For Snakemake 7: snakemake --profile THIS-FOLDER
cluster: jm-submit
cluster-status: jm-status
cluster-cancel: jm-cancel
cluster-cancel-nargs: 50 # Snakemake gives each call two seconds
default-resources: [mem_mb=1000]
jobs: 1000
