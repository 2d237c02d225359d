#!/bin/bash
# Checks the cluster and runs the standard set from the Dockerfile's image, on two nodes of eight
# GPUs. The hosts need pyxis, and nothing of collbench. Options after the image go to the suite:
#
#   sbatch examples/pyxis.sbatch ./collbench.sqsh
#   sbatch --nodes=16 --time=180 examples/pyxis.sbatch ./collbench.sqsh --max-bytes 8G
#
# Submit it from a folder that all nodes share. The results go into suite-JOB there.
#SBATCH --job-name=collbench-suite
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --exclusive
#SBATCH --time=60
set -euo pipefail

image=${1:?name the image, such as ./collbench.sqsh}
shift
# The suite splits a launcher at spaces, and pyxis splits its mounts at commas and colons.
if [[ $image == *[[:space:]]* || $PWD == *[[:space:],:]* ]]; then
  echo "the image's path must have no space, and this folder's no space, comma or colon" >&2
  exit 2
fi

# With a name, each node unpacks the image once and not for every benchmark.
container=("--container-image=$image" "--container-name=collbench-$SLURM_JOB_ID"
  "--container-mounts=$PWD:$PWD" "--container-workdir=$PWD")
one_task=(srun --mpi=none --nodes=1 --ntasks=1 --ntasks-per-node=1 "${container[@]}")
# NCCL's threads need cores of their own, and it places them near the GPU if the rank is unbound.
ranks=(srun --mpi=pmix "--cpus-per-task=$SLURM_CPUS_PER_TASK" --cpu-bind=none "${container[@]}")
# The image's PMIx and Slurm's may be releases that lay out their shared memory differently.
export PMIX_MCA_gds=${PMIX_MCA_gds:-hash}

# The suite calls srun, so it runs on the host. The image's copy is the one that suits its programs.
scripts=$(mktemp -d "$PWD/.collbench-XXXXXX")
trap 'rm -rf "$scripts"' EXIT
"${one_task[@]}" cp -r /usr/local/libexec/collbench/{suite,lib} "$scripts"

# Without --backend nccl, a job that finds no GPU would time host memory instead.
[[ " $* " == *" -- "* ]] || set -- "$@" --
[[ " $* " == *" --backend"* ]] || set -- "$@" --backend nccl
bash "$scripts/suite" --programs /usr/local/bin --launcher "${ranks[*]}" \
  --report-launcher "${one_task[*]}" --out "suite-$SLURM_JOB_ID" "$@"
