#include "collbench/tools/analysis/copy_rate.hpp"

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {
namespace {

constexpr double kBytesPerUsOfAGBps = 1e3;

// Smaller buffers stay in a cache, and copy faster than a model's tensors do.
constexpr double kUncachedOnGpus = 64 << 20;
constexpr double kUncachedOnHosts = 8 << 20;

struct GpuMemory {
  std::string_view name;
  std::string_view variant;
  double gigabytes_per_s;
};

// Their nominal bandwidths. The first whose two texts are in the device's name applies.
constexpr auto kGpuMemories = std::to_array<GpuMemory>({{"A100", "40GB", 1555},
                                                        {"A100", "", 2039},
                                                        {"H100", "PCIe", 2000},
                                                        {"H100", "", 3350},
                                                        {"GH200", "", 4000},
                                                        {"H200", "", 4800},
                                                        {"B200", "", 8000}});

// The bytes that a rank copies for each byte of a packed call, or 0 for any other collective.
double copied_share(std::string_view collective, int ranks, bool leaves_out_own_shard) {
  if (collective == describe(CollectiveId::allreduce).name) {
    return 2;
  }
  const bool is_sharded = collective == describe(CollectiveId::allgather).name ||
                          collective == describe(CollectiveId::reducescatter).name;
  return is_sharded ? 1 + (leaves_out_own_shard ? 0 : 1.0 / ranks) : 0;
}

// In bytes a microsecond, from the strategy `flat` or from the calls of a sharded step.
void add_measured_rates(const CaseRecord& each, double least_bytes, std::vector<double>& rates) {
  const auto add = [&](double call_bytes, double copied_bytes, double copy_us) {
    if (call_bytes >= least_bytes && std::isnormal(copied_bytes / copy_us) && copy_us > 0) {
      rates.push_back(copied_bytes / copy_us);
    }
  };
  const CaseId& id = each.id;
  if (id.kind == CaseKind::batch && id.strategy == kFlat.name) {
    const bool is_in_place = id.collective == describe(CollectiveId::allgather).name &&
                             id.placement == name_of(Placement::in_place);
    add(each.bytes(), each.bytes() * copied_share(id.collective, id.ranks, is_in_place),
        each.communication_us() * each.metrics["copy_pct"].value_or(0) / 100);
  }
  // A row with a kind of group does not say how many ranks share its bytes.
  for (const StepShare& row : each.breakdown) {
    const auto bytes = static_cast<double>(row.bytes);
    const bool copies_only_in = row.collective == describe(CollectiveId::reducescatter).name;
    if (row.group.empty() && row.calls > 0) {
      add(bytes / static_cast<double>(row.calls),
          bytes * copied_share(row.collective, id.ranks, copies_only_in), row.copy_us);
    }
  }
}

std::optional<CopyRate> measured_copy_rate(const RunSet& runs, double least_bytes) {
  constexpr double kLeastFactor = 1.25;
  std::vector<double> rates;
  for (const CaseLaunches& launches : runs.cases()) {
    for (const CaseRecord* const each : launches.measured) {
      // A row of a fused trace may count calls that were packed together with calls that were not.
      if (!is_trace(each->id) && each->id.is_default("wire") && each->id.is_default("share_gpu")) {
        add_measured_rates(*each, least_bytes, rates);
      }
    }
  }
  if (rates.empty()) {
    return std::nullopt;
  }
  const double rate = median(rates);
  const auto [slowest, fastest] = std::ranges::minmax(rates);
  return CopyRate{rate, std::max({kLeastFactor, rate / slowest, fastest / rate}), "as measured",
                  true};
}

// A copy reads and writes each byte, and a good one reaches four fifths of the memory's peak.
CopyRate gpu_copy_rate(const RunSet& runs) {
  constexpr double kRateOfPeak = 0.4 * kBytesPerUsOfAGBps;
  constexpr double kUsualGBps = 2000;
  for (const Run& run : runs.runs()) {
    const std::string device = run.info.ranks.empty() ? "" : run.info.ranks.front().device;
    for (const GpuMemory& memory : kGpuMemories) {
      if (device.find(memory.name) != std::string::npos &&
          device.find(memory.variant) != std::string::npos) {
        return {kRateOfPeak * memory.gigabytes_per_s, 1.5,
                fmt::format("from the memory bandwidth of the {}", memory.name)};
      }
    }
  }
  return {kRateOfPeak * kUsualGBps, 4, "a guess for a GPU of unknown memory bandwidth"};
}

// Inside a host, MPI copies each byte of an all-gather into shared memory and out of it.
CopyRate host_copy_rate(std::span<const SweepSeries> sweeps) {
  constexpr double kUsualGBps = 8;
  std::vector<double> rates;
  for (const SweepSeries& series : sweeps) {
    const Curve& curve = series.curves.back();
    const CurvePoint& last = curve.points().back();
    if (series.is_of(CollectiveId::allgather) && curve.nodes() == 1 && curve.ranks() > 1 &&
        last.bytes >= kUncachedOnHosts) {
      rates.push_back(2 * describe(CollectiveId::allgather).bus_factor(curve.ranks()) * last.bytes /
                      last.measured.time_us);
    }
  }
  return rates.empty()
             ? CopyRate{kUsualGBps * kBytesPerUsOfAGBps, 3, "a guess for one core"}
             : CopyRate{median(rates), 2, "twice the bus bandwidth of an all-gather in one node"};
}

}  // namespace

Estimate CopyRate::estimate(std::span<const Operation> tensors, Copies copies, int ranks) const {
  const double bytes = sum_of(tensors, [&](const Operation& each) {
    const Extents own = each.extents({0, each.group_size(ranks)});
    return static_cast<double>((copies == Copies::none ? 0 : each.bytes(own.input)) +
                               (copies == Copies::in_and_out ? each.bytes(own.output) : 0));
  });
  // So few bytes never leave a core's first cache, and the memory's rate would overstate their
  // time.
  constexpr double kNegligibleBytes = 16 << 10;
  const double time = bytes < kNegligibleBytes ? 0 : bytes / bytes_per_us;
  return {time, time / factor, time * factor};
}

std::string CopyRate::note() const {
  return fmt::format("the copies around the calls are included at {} GB/s, {}{}",
                     figure(bytes_per_us / kBytesPerUsOfAGBps), source,
                     is_measured ? "" : fmt::format("; to measure them, run {}", kCopyCommand));
}

CopyRate copy_rate_in(const RunSet& runs, std::span<const SweepSeries> sweeps, bool on_gpus) {
  return measured_copy_rate(runs, on_gpus ? kUncachedOnGpus : kUncachedOnHosts)
      .value_or(on_gpus ? gpu_copy_rate(runs) : host_copy_rate(sweeps));
}

}  // namespace collbench
