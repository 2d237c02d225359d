#!/bin/bash
# Runs the standard set on two nodes of eight GPUs. Options after the file go to the suite:
#
#   sbatch examples/suite.sbatch
#   sbatch --nodes=16 --time=180 examples/suite.sbatch --max-bytes 8G
#
# An installed collbench must be on PATH. SLURM_MPI_TYPE=pmix suits Open MPI; see `srun --mpi=list`.
#SBATCH --job-name=collbench-suite
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --exclusive
#SBATCH --time=60
set -euo pipefail

export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}
# Without --backend nccl, a job that finds no GPU would time host memory instead.
[[ " $* " == *" -- "* ]] || set -- "$@" --
[[ " $* " == *" --backend"* ]] || set -- "$@" --backend nccl
# NCCL's threads need cores of their own, and it places them near the GPU if the rank is unbound.
collbench-suite --launcher "srun --cpus-per-task=$SLURM_CPUS_PER_TASK --cpu-bind=none" \
  --out "suite-$SLURM_JOB_ID" "$@"
