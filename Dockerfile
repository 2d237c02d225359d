# collbench with NCCL and Open MPI, for Docker, Slurm's pyxis and the Kubeflow MPI operator.
# docs/containers.md has the commands.

# NCCL and cuBLAS come with NVIDIA's images. Some of those for CUDA 13 have no NCCL.
ARG CUDA=12.9.1

FROM nvidia/cuda:${CUDA}-devel-ubuntu24.04 AS build
# scripts/setup would install MPICH if it found no MPI. Ubuntu's Open MPI speaks PMIx, as
# `srun --mpi=pmix` needs. Versions are not pinned, since Ubuntu withdraws those that it replaces.
# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        libopenmpi-dev openmpi-bin \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /collbench
COPY . .
RUN scripts/setup
RUN scripts/build -DCOLLBENCH_CUDA=ON -DMPI_EXECUTABLE_SUFFIX=.openmpi \
    && cmake --install build --prefix /opt/collbench

FROM nvidia/cuda:${CUDA}-runtime-ubuntu24.04
# NCCL falls back to TCP without the verbs library and its providers. The host keys that sshd's
# package makes are deleted, since everyone who has the image would have them.
# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ibverbs-providers ibverbs-utils libhwloc15 openmpi-bin openssh-client openssh-server \
    && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*

# The MPI operator mounts a key for each job at /root/.ssh, read-only and with a folder mode that
# sshd would refuse. It provides no known_hosts. Port 22 is taken where pods use the host's network.
RUN mkdir -p /run/sshd \
    && printf '%s\n' 'Port 2222' 'HostKey /root/.ssh/id_rsa' 'StrictModes no' \
        'PasswordAuthentication no' >/etc/ssh/sshd_config.d/collbench.conf \
    && printf '%s\n' 'Port 2222' 'StrictHostKeyChecking no' 'UserKnownHostsFile /dev/null' \
        'LogLevel ERROR' >/etc/ssh/ssh_config.d/collbench.conf
ENV OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Ranks that start through ssh do not get the image's PATH, so all goes where the default one looks.
# --version fails the build if this stage lacks a library that the programs link.
COPY --from=build /opt/collbench /usr/local
RUN ln -s /usr/local/libexec/collbench/nccl-tests/* /usr/local/bin \
    && all_reduce_perf --help >/dev/null \
    && bench_allgather --version
