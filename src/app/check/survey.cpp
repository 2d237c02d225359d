#include "collbench/app/check/survey.hpp"

#include <map>

#include "collbench/backends/nccl/backend.hpp"
#include "collbench/backends/nccl/nvml.hpp"
#include "collbench/base/text.hpp"
#include "collbench/runtime/host/network.hpp"

namespace collbench {
namespace {

std::vector<RankSetup> blank_setups(const World& world) {
  return mapped(parts_of_ranks(world), [](const HostPart& part) { return RankSetup{part}; });
}

void share_text(const World& world, std::vector<RankSetup>& ranks, std::string RankSetup::*member,
                const std::string& own) {
  const std::vector<std::string> texts = world.gather(own);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    ranks[rank].*member = texts[rank];
  }
}

RankLinks own_links(const BackendInfo& backend, const NvmlGpu& gpu, const HostNetwork& network) {
  const NvLinks nvlinks = gpu.nvlinks();
  const PcieLink slot = pcie_link(backend.bus_id);
  const Nic nic = network.nic.value_or(Nic());
  return {.nvlinks = static_cast<double>(nvlinks.active),
          .has_nvswitch = nvlinks.reach_a_switch,
          .architecture = static_cast<double>(gpu.architecture()),
          .gpu_lanes = slot.lanes,
          .gpu_most_lanes = slot.most_lanes,
          .gpu_transfers = slot.transfers,
          .gpu_most_transfers = slot.most_transfers,
          .has_far_cores = !backend.bus_id.empty() && !gpu_locality(backend.bus_id).any_is_near,
          .rdma_ports = static_cast<double>(network.rdma_ports),
          .own_ports = static_cast<double>(network.own_ports),
          .nic_gbit = nic.gbit,
          .nic_lanes = nic.pcie.lanes,
          .nic_most_lanes = nic.pcie.most_lanes,
          .nic_transfers = nic.pcie.transfers,
          .has_far_nic = nic.is_far,
          .has_only_dead_ports = network.rdma_devices > 0 && network.rdma_ports == 0,
          .has_nvidia_gpu = network.nvidia_gpus > 0};
}

// The GPUs that a host's ranks see between them, since Slurm may show each rank only its own.
std::map<std::string, std::set<std::string>> gpus_of_hosts(const std::vector<RankGpus>& views) {
  std::map<std::string, std::set<std::string>> gpus;
  for (const RankGpus& view : views) {
    gpus[view.host].insert(view.uuids.begin(), view.uuids.end());
  }
  return gpus;
}

}  // namespace

std::vector<HostPart> parts_of_ranks(const World& world) {
  std::map<int, int> ranks_on_node;
  return mapped(numbers_below(world.size()), [&](int rank) {
    return HostPart{world.host(rank),
                    ranks_on_node[world.nodes()[static_cast<std::size_t>(rank)]]++};
  });
}

std::vector<CheckFinding> find_obstacles(const World& world, bool may_share_gpus) {
  const std::vector<RankGpus> views = survey_gpus(world);
  const auto gpus = gpus_of_hosts(views);
  if (std::ranges::all_of(views,
                          [](const auto& view) { return view.uuids.empty() && !view.is_broken; })) {
    return {};
  }
  // The version is the first word, unless the library is missing.
  const std::string nccl = describe_gpu_libraries().nccl;
  std::vector<RankSetup> ranks = blank_setups(world);
  share_text(world, ranks, &RankSetup::nccl,
             parse_digits(nccl.substr(0, 1)) ? nccl.substr(0, nccl.find(' ')) : "");
  std::vector<CheckFinding> findings = audit(ranks);
  const auto lacks_nccl = [](const RankSetup& rank) { return rank.nccl.empty(); };
  // If no host has it, the back end says how to provide it.
  if (!std::ranges::all_of(ranks, lacks_nccl)) {
    for (const auto& on_host : grouped_by(filtered(ranks, lacks_nccl),
                                          [](const RankSetup& rank) { return rank.part.host; })) {
      const std::string& host = on_host.front().part.host;
      findings.push_back({"nccl_differs",
                          Severity::exclude,
                          {host},
                          readable(host) + ": NCCL cannot be loaded",
                          "bench_check --version says there which file is missing."});
    }
  }
  const auto has_too_few = [&](const RankGpus& view) {
    return view.uuids.empty() ||
           (!may_share_gpus && view.local_rank >= std::ssize(gpus.at(view.host)));
  };
  const auto lacking = grouped_by(filtered(views, has_too_few), &RankGpus::host);
  for (const std::vector<RankGpus>& on_host : lacking) {
    const RankGpus& view = on_host.front();
    // If every host has more ranks than GPUs, the launch is at fault, and the back end says so.
    if (view.uuids.empty() || lacking.size() < gpus.size()) {
      findings.push_back(
          {"no_gpu",
           Severity::exclude,
           {view.host},
           fmt::format("{}: local rank {} has no GPU: {}", readable(view.host), view.local_rank,
                       view.uuids.empty()
                           ? view.why_none
                           : "the host shows " + count_of(gpus.at(view.host).size(), "GPU")),
           "A GPU has fallen off the bus, or the driver has failed; see nvidia-smi and dmesg."});
    }
  }
  return findings;
}

std::vector<RankSetup> survey_ranks(const World& world, const BackendInfo& backend) {
  const NvmlGpu gpu(backend.device_id);
  const HostNetwork network = survey_network(backend.bus_id, world.local().rank);
  const bool on_gpus = !backend.device_id.empty();
  const auto gpus = gpus_of_hosts(on_gpus ? survey_gpus(world) : std::vector<RankGpus>());
  RankLinks own = own_links(backend, gpu, network);
  own.gpus = on_gpus ? static_cast<double>(gpus.at(world.host(world.rank())).size()) : 0;
  const std::vector<RankLinks> links = world.gather(own);
  std::vector<RankSetup> ranks = blank_setups(world);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    ranks[rank].links = links[rank];
  }
  share_text(world, ranks, &RankSetup::gpu, on_gpus ? backend.device : "");
  share_text(world, ranks, &RankSetup::driver, gpu.driver());
  share_text(world, ranks, &RankSetup::nic, network.nic.value_or(Nic()).name);
  return ranks;
}

std::vector<CheckFinding> find_tcp(const World& world, std::span<const RankSetup> ranks,
                                   double ip_bytes, double rail_bytes) {
  const bool has_rdma = ranks[static_cast<std::size_t>(world.rank())].links.rdma_ports > 0;
  const std::vector<int> over_tcp = world.ranks_with(
      world.local().rank == 0 && has_rdma && rail_bytes > 0 && ip_bytes >= 0.9 * rail_bytes);
  const auto hosts = mapped(over_tcp, [&](int rank) { return world.host(rank); });
  if (hosts.empty()) {
    return {};
  }
  return {
      {"tcp", Severity::fail, hosts,
       first_few(mapped(hosts, readable), 4) +
           ": the data went over TCP, though an RDMA port is active",
       "Suspect a container without /dev/infiniband, a missing libibverbs or network plugin, or "
       "NCCL_IB_DISABLE, NCCL_NET or UCX_TLS; NCCL_DEBUG=INFO prints \"Using network\"."}};
}

}  // namespace collbench
