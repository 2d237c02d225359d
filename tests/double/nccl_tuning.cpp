#include "nccl_tuning.hpp"

#include <algorithm>
#include <cstdlib>

#include "collbench/base/text.hpp"
#include "scenario.hpp"

namespace gpu_double {
namespace {

using collbench::lower_case;
using collbench::split;

enum Algorithm { kTree, kRing, kCollnetDirect, kCollnetChain, kNvls, kNvlsTree, kPat };
enum Protocol { kLl, kLl128, kSimple };

constexpr std::array kFunctionNames{"Broadcast", "Reduce", "AllGather", "ReduceScatter",
                                    "AllReduce"};
// As NCCL_ALGO takes them, and as a profiler is told them.
constexpr std::array kAlgorithmNames{"Tree",     "Ring", "CollNetDirect", "CollNetChain", "NVLS",
                                     "NVLSTree", "PAT"};
constexpr std::array kAlgorithmEvents{
    "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"};
constexpr std::array kProtocolNames{"LL", "LL128", "SIMPLE"};

std::size_t place_of(std::string_view name, const auto& names) {
  const auto found = std::ranges::find(names, lower_case(name), lower_case);
  require(found != names.end(), "NCCL_ALGO or NCCL_PROTO has a name that NCCL does not know");
  return static_cast<std::size_t>(found - names.begin());
}

// Such as "ring,tree;allreduce:^ring".
template <std::size_t Count>
auto enabled_by(const char* name, const std::array<const char*, Count>& names) {
  std::array<std::array<bool, Count>, kFunctionNames.size()> enabled{};
  std::ranges::for_each(enabled, [](auto& of_function) { of_function.fill(true); });
  for (std::string_view list : split(variable(name, ""), ';')) {
    std::span functions(enabled.begin(), list.empty() ? 0 : enabled.size());
    if (const std::size_t colon = list.find(':'); colon != std::string_view::npos) {
      require(nccl_version() >= 22400, "before 2.24, NCCL takes no collective's name");
      functions = functions.subspan(place_of(list.substr(0, colon), kFunctionNames), 1);
      list.remove_prefix(colon + 1);
    }
    for (std::array<bool, Count>& of_function : functions) {
      const bool excludes = list.starts_with('^');
      of_function.fill(excludes);
      for (const std::string_view item : split(list.substr(excludes ? 1 : 0), ',')) {
        of_function.at(place_of(item, names)) = !excludes;
      }
    }
  }
  return enabled;
}

// As on one node with NVLS and without CollNet, except that PAT runs too.
bool exists(Function function, std::size_t algorithm, std::size_t protocol) {
  const bool is_sharded = function == Function::allgather || function == Function::reducescatter;
  return algorithm == kRing || (algorithm == kTree && function == Function::allreduce) ||
         (protocol == kSimple && ((algorithm == kPat && is_sharded) ||
                                  (algorithm == kNvls && function == Function::allreduce)));
}

// The entry of a list of BYTES:VALUE with the least BYTES that reach `bytes`.
std::string_view planted(const char* name, std::size_t bytes) {
  for (const std::string_view entry : split(variable(name, "0:"), ',')) {
    if (bytes <= collbench::parse_digits(split(entry, ':').front())) {
      return split(entry, ':').back();
    }
  }
  return "";
}

bool is_named(Pick pick, std::string_view start) {
  const std::string own =
      fmt::format("{}/{}/{}/", kAlgorithmEvents.at(static_cast<std::size_t>(pick.algorithm)),
                  kProtocolNames.at(static_cast<std::size_t>(pick.protocol)), pick.channels);
  return !start.empty() && lower_case(own).starts_with(std::string(start) + "/");
}

}  // namespace

Tuning::Tuning(int ranks, int rank, int ctas)
    : ranks_(ranks),
      channels_(setting("NCCL_MAX_CTAS", ctas > 0 ? ctas : 16)),
      has_algorithm_(enabled_by("NCCL_ALGO", kAlgorithmNames)),
      has_protocol_(enabled_by("NCCL_PROTO", kProtocolNames)) {
  const int nodes = std::getenv("NCCL_HOSTID") != nullptr ? ranks : setting("DOUBLE_NODES", 1);
  tuner_ = start_tuner(ranks, nodes);
  profiler_context_ = start_profiler(ranks, rank, nodes);
}

Tuning::~Tuning() {
  finish_profiler(profiler_context_);
}

std::optional<Pick> Tuning::pick(Function function, std::size_t bytes) const {
  constexpr std::size_t kBytesForAChannel = 4096;
  const auto number = static_cast<std::size_t>(function);
  const std::size_t suitable = bytes <= 16384 ? kLl : kSimple;
  std::array<float, kAlgorithmNames.size() * kProtocolNames.size()> costs{};
  for (std::size_t pair = 0; pair < costs.size(); ++pair) {
    const std::size_t algorithm = pair / kProtocolNames.size();
    const std::size_t protocol = pair % kProtocolNames.size();
    const bool can_run = exists(function, algorithm, protocol) &&
                         has_algorithm_[number][algorithm] && has_protocol_[number][protocol];
    costs[pair] =
        can_run ? (algorithm == kRing ? 1.F : 3.F) + (protocol == suitable ? 0.F : 1.F) : -1.F;
  }
  const int asked_for = tuner_ ? tuner_->ask(static_cast<int>(function), bytes, costs) : 0;
  const auto* const best =
      std::ranges::min_element(costs, {}, [](float cost) { return cost < 0 ? 1e9F : cost; });
  if (*best < 0) {
    return ranks_ > 1 ? std::nullopt : std::optional(Pick{kRing, kSimple, 1});
  }
  const auto pair = static_cast<int>(best - costs.begin());
  const auto by_size = static_cast<int>(std::clamp<std::size_t>(bytes / kBytesForAChannel, 1, 64));
  return Pick{pair / 3, pair % 3, std::min(channels_, asked_for > 0 ? asked_for : by_size)};
}

void Tuning::tell_profiler(Function function, std::size_t count, int type, Pick pick) const {
  constexpr std::array kTypeNames{"ncclInt8",     "Unknown",        "ncclInt32",
                                  "ncclUint32",   "ncclInt64",      "ncclUint64",
                                  "ncclFloat16",  "ncclFloat32",    "ncclFloat64",
                                  "ncclBfloat16", "ncclFloat8e4m3", "ncclFloat8e5m2"};
  // On one rank a collective is only a copy.
  if (ranks_ > 1) {
    report_collective(profiler_context_,
                      {.function = kFunctionNames.at(static_cast<std::size_t>(function)),
                       .count = count,
                       .type = kTypeNames.at(static_cast<std::size_t>(type)),
                       .channels = static_cast<std::uint8_t>(pick.channels),
                       .algorithm = kAlgorithmEvents.at(static_cast<std::size_t>(pick.algorithm)),
                       .protocol = kProtocolNames.at(static_cast<std::size_t>(pick.protocol))});
  }
}

double microseconds_of(Pick pick, std::size_t bytes) {
  const std::string_view fastest = planted("DOUBLE_FASTEST", bytes);
  if (fastest.empty() || is_named(pick, fastest)) {
    return 1;
  }
  return is_named(pick, fastest.substr(0, fastest.find('/', fastest.find('/') + 1))) ? 1.5 : 2;
}

bool corrupts(Pick pick, std::size_t bytes) {
  return is_named(pick, planted("DOUBLE_CORRUPT", bytes));
}

}  // namespace gpu_double
