# shellcheck shell=bash
# Sourced by the other scripts.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034
main_job_sizes=2457600,960,819200,320,320,320,3276800,1280,3276800,320,320,320

say() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
}

refuse() {
  say "error: $*"
  exit 2
}

# Prints the comment at the top of the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" |
    if [[ ${0##*/} == collbench-* ]]; then sed 's|scripts/|collbench-|'; else cat; fi
}

need_value() {
  (($# >= 2)) || refuse "$1 needs a value; see --help"
}

need_rank_count() {
  [[ $1 =~ ^[1-9][0-9]*$ ]] || refuse "--ranks needs a whole number of 1 or more, not '$1'"
}

# The programs that these scripts were installed with, or else the checkout's.
programs_folder() {
  local installed=${BASH_SOURCE[0]%/*}/../programs
  if [[ -d $installed ]]; then
    realpath "$installed"
  else
    echo "$root/build/bin"
  fi
}

# The launcher that belongs to the MPI of a folder of programs. The one on PATH may be another MPI's.
launcher_of() {
  local launcher
  [[ -x $1/collbench ]] || set -- "$1/../bin" # As from a build's tests.
  [[ -x $1/collbench ]] || set -- "$(programs_folder)"
  launcher=$("$1/collbench" --version 2>/dev/null | sed -n 's/^ *launcher *//p') || true
  command -v "$launcher" >/dev/null || launcher=mpirun
  echo "$launcher"
}

visible_gpu_count() {
  local gpus
  gpus=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU') || true
  if ((gpus > 0)) && [[ -v CUDA_VISIBLE_DEVICES ]]; then
    # CUDA stops at an index such as -1.
    gpus=$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | sed '/^-/,$d' | grep -c .) || true
  fi
  echo "$gpus"
}

# Open MPI otherwise refuses root, as in a container, and more ranks than cores.
relax_open_mpi() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  # Unlike MPICH it also binds ranks unasked. NCCL's proxy thread starves on a single core, and NCCL
  # can move its threads near the GPU only if the rank may run there.
  if (($(visible_gpu_count) > 0)); then
    export OMPI_MCA_hwloc_base_binding_policy=${OMPI_MCA_hwloc_base_binding_policy:-none}
    export PRTE_MCA_hwloc_default_binding_policy=${PRTE_MCA_hwloc_default_binding_policy:-none}
  fi
}

# Ubuntu 24.04's MPICH package starts N jobs of one rank instead of one job of N.
packaged_mpich_is_broken() {
  [[ $(command -v mpicxx) -ef /usr/bin/mpicxx ]] && command -v mpicc.mpich >/dev/null || return 1
  local folder ranks
  folder=$(mktemp -d)
  mpicc.mpich -x c -o "$folder/probe" - 2>/dev/null <<'C'
#include <mpi.h>
#include <stdio.h>
int main(void) {
  int ranks = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  printf("ranks=%d\n", ranks);
  return MPI_Finalize();
}
C
  ranks=$(timeout 60 mpiexec.mpich -n 2 "$folder/probe" 2>/dev/null </dev/null || true)
  rm -r "$folder"
  [[ $ranks == *ranks=1* ]]
}
