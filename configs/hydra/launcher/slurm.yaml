# Slurm job arrays, through submitit. Needs the `slurm` extra.
defaults:
  - submitit_slurm

cpus_per_task: ${threads}
# The most that a job asks for, which is what a cell with no record gets.
# Above the cell's own limits, so that the runner stops a cell, and records it, before Slurm does.
timeout_min: ${ppdre.round_up:${profile.time_limit_minutes},10}
mem_gb: ${ppdre.round_up:${profile.memory_limit_gb},2}
array_parallelism: 128 # jobs at a time, over all arrays
