// The record of a check of a cluster: what was measured, and what was found. docs/check.md gives
// the method, and docs/result-format.md the fields.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// What a fault can be pinned on: a host, or one of its ranks with that rank's GPU and NIC.
struct HostPart {
  std::string host;
  std::optional<int> local_rank;

  bool operator==(const HostPart&) const = default;
};

// One run of a test.
struct Measurement {
  std::vector<HostPart> parts;  // A transfer's sender comes first. A log may name none.
  double busbw = 0;             // In GB/s, like every bandwidth here.
  std::string failure;          // The kind of finding, if the run failed.
  std::string reason;
  std::string source;  // The file that it was read from.
};

// In `gpus` and `rail`, one rank sends to another: inside a host, or to the same local rank of
// another host. The other two are collectives, on one host or on several.
enum class TestScope : std::uint8_t { gpus, host, rail, hosts };
inline constexpr auto kScopeNames =
    std::to_array<std::string_view>({"gpus", "host", "rail", "hosts"});

// How far a bandwidth may fall below that of its peers before it counts as slow.
struct Tolerance {
  double share = 0.1;
  double least_loss_us = 0;  // It must also take this much longer.
};

// Measurements that would be equal on a sound cluster.
struct ClusterTest {
  std::string name;
  TestScope scope = TestScope::rail;
  std::string collective;
  int ranks = 2;
  int hosts = 2;
  double bytes = 0;
  bool on_gpus = true;
  Tolerance tolerance;
  std::size_t least_tries = 2;  // Before a slow link is believed. A log cannot be run again.
  std::vector<Measurement> measurements;
  bool has_unequal_paths = false;  // GPUs without a switch, or rails that share NICs.

  std::optional<double> expected;
  std::string reasoning;          // Where that comes from, or why it is unknown.
  std::optional<double> typical;  // Among the measurements of the sound parts.

  bool is_directed() const { return scope == TestScope::gpus || scope == TestScope::rail; }
  // The bandwidth below which a run is slow, where its peers reach `reference`.
  double slow_below(double reference) const;
};

enum class Severity : std::uint8_t { warning, fail, exclude };
inline constexpr auto kSeverityNames =
    std::to_array<std::string_view>({"warning", "fail", "exclude"});

struct CheckFinding {
  std::string kind;
  Severity severity = Severity::fail;
  std::vector<std::string> hosts;
  std::string message;
  std::string advice;              // The likely cause, and the next thing to try.
  std::vector<std::string> tests;  // Those that it was derived from, if any.
  std::optional<double> ratio;     // The bandwidth as a share of what it should be.
  std::vector<int> local_ranks;
  std::string time;  // These three are of an event in a burn-in.
  std::optional<double> seconds;
  std::optional<int> rank;
};

// The value of the worst GPU.
struct GpuExtreme {
  double value = 0;
  int rank = 0;
};

struct BurnInWindow {
  std::string time;  // When it ended.
  std::uint64_t launches = 0;
  double busbw = 0;  // Without the launches that stalled, unless it has no other.
  double slowest_us = 0;
  std::optional<GpuExtreme> clock_mhz;
  std::optional<GpuExtreme> celsius;
};

struct ClusterCheck {
  std::vector<ClusterTest> tests;
  std::vector<CheckFinding> findings;
  std::vector<BurnInWindow> series;
  std::string model_cost;
  std::set<std::string> hosts;

  bool passes() const;
  std::set<std::string> excluded() const;
};

}  // namespace collbench
