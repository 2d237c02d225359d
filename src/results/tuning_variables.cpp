#include "collbench/results/tuning_variables.hpp"

#include <algorithm>
#include <array>

namespace collbench {
namespace {

// Named one by one: result files get published, and a prefix could let a secret through.
constexpr auto kTuningVariables =
    std::to_array<const char*>({"CUDA_DEVICE_MAX_CONNECTIONS",
                                "CUDA_DEVICE_ORDER",
                                "CUDA_VISIBLE_DEVICES",
                                "FI_PROVIDER",
                                "MPIR_CVAR_ALLGATHER_INTRA_ALGORITHM",
                                "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM",
                                "MPIR_CVAR_IALLGATHER_INTRA_ALGORITHM",
                                "MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM",
                                "MPIR_CVAR_NOLOCAL",
                                "NCCL_ALGO",
                                "NCCL_BUFFSIZE",
                                "NCCL_COLLNET_ENABLE",
                                "NCCL_CROSS_NIC",
                                "NCCL_CTA_POLICY",
                                "NCCL_CUMEM_ENABLE",
                                "NCCL_DEBUG",
                                "NCCL_GRAPH_MIXING_SUPPORT",
                                "NCCL_GRAPH_REGISTER",
                                "NCCL_IB_ADAPTIVE_ROUTING",
                                "NCCL_IB_DISABLE",
                                "NCCL_IB_GID_INDEX",
                                "NCCL_IB_HCA",
                                "NCCL_IB_QPS_PER_CONNECTION",
                                "NCCL_IB_SL",
                                "NCCL_IB_TC",
                                "NCCL_IB_TIMEOUT",
                                "NCCL_LAUNCH_ORDER_IMPLICIT",
                                "NCCL_LOCAL_REGISTER",
                                "NCCL_MAX_CTAS",
                                "NCCL_MAX_NCHANNELS",
                                "NCCL_MIN_CTAS",
                                "NCCL_MIN_NCHANNELS",
                                "NCCL_MNNVL_ENABLE",
                                "NCCL_NET",
                                "NCCL_NET_GDR_LEVEL",
                                "NCCL_NET_GDR_READ",
                                "NCCL_NET_PLUGIN",
                                "NCCL_NSOCKS_PERTHREAD",
                                "NCCL_NTHREADS",
                                "NCCL_NVLS_ENABLE",
                                "NCCL_P2P_DISABLE",
                                "NCCL_P2P_LEVEL",
                                "NCCL_PROTO",
                                "NCCL_PXN_DISABLE",
                                "NCCL_SHM_DISABLE",
                                "NCCL_SOCKET_IFNAME",
                                "NCCL_SOCKET_NTHREADS",
                                "NCCL_TUNER_PLUGIN",
                                "NCCL_WIN_ENABLE",
                                "OMPI_MCA_btl",
                                "OMPI_MCA_coll",
                                "OMPI_MCA_pml",
                                "UCX_NET_DEVICES",
                                "UCX_RNDV_THRESH",
                                "UCX_TLS"});

}  // namespace

std::span<const char* const> tuning_variables() {
  return kTuningVariables;
}

bool is_tuning_variable(std::string_view name) {
  return std::ranges::find(kTuningVariables, name) != kTuningVariables.end();
}

}  // namespace collbench
