# All that the build and the tests need, without root. CUDA and NCCL come from the cluster.
name: collbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The newest that every nvcc from CUDA 12.0 on accepts.
  - gxx=12
  - cmake>=3.22
  - ninja
  - mpich=5
  - benchmark=1.9
  - cli11
  - fmt
  - libboost-headers
  - libhwloc
  - rapidjson
  - zlib
  # For the tests.
  - gtest
  - gmock
  - rapidcheck
  - pytest
