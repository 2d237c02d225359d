#include "collbench/backends/nccl/variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "collbench/base/text.hpp"
#include "collbench/runtime/host/proc.hpp"

namespace collbench {
namespace {

std::string value_of(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace

// NCCL takes from these files only what the environment lacks, so we would override them.
bool is_configured(const std::string& variable) {
  const std::string named = value_of("NCCL_CONF_FILE");
  for (const std::string& path :
       {named.empty() ? value_of("HOME") + "/.nccl.conf" : named, std::string("/etc/nccl.conf")}) {
    for (const std::string& line : lines_of(path)) {
      if (line.starts_with(variable + '=')) {
        return true;
      }
    }
  }
  return std::getenv(variable.c_str()) != nullptr;
}

ScopedVariable::ScopedVariable(const char* name, const std::string& value)
    : name_(value.empty() ? nullptr : name) {
  if (const char* const earlier = std::getenv(name)) {
    earlier_ = earlier;
  }
  if (name_ != nullptr) {
    setenv(name_, value.c_str(), 1);
  }
}

ScopedVariable::~ScopedVariable() {
  if (name_ != nullptr) {
    earlier_ ? setenv(name_, earlier_->c_str(), 1) : unsetenv(name_);
  }
}

ForcingVariables::ForcingVariables(const LibraryChoice& choice)
    : algorithm_("NCCL_ALGO", joined(split(choice.algorithm, '_'), "")),  // As in "NVLSTree".
      protocol_("NCCL_PROTO", choice.protocol) {}

std::vector<std::string> set_nccl_variables(const World& world, const NcclLibrary& nccl,
                                            const NcclSettings& settings) {
  std::vector<std::string> done;
  const auto set = [&](const char* variable, const std::string& value) {
    setenv(variable, value.c_str(), 1);
    done.push_back(fmt::format("{}={}", variable, value));
  };
  const auto set_default = [&](const char* variable, const char* value) {
    if (!is_configured(variable)) {
      set(variable, value);
    }
  };
  // NCCL refuses two ranks on one GPU of one host, so each rank poses as a host of its own and they
  // talk over sockets.
  if (settings.gpus.shared) {
    set("NCCL_HOSTID", fmt::format("collbench-rank-{}", world.rank()));
    set_default("NCCL_NET", "Socket");
    set_default("NCCL_IB_DISABLE", "1");
    for (const char* feature : {"NCCL_NVLS_ENABLE", "NCCL_MNNVL_ENABLE", "NCCL_RAS_ENABLE"}) {
      set_default(feature, "0");
    }
    if (world.local().ranks == world.size()) {
      set_default("NCCL_SOCKET_IFNAME", "lo");
    }
  }
  // Without it, ranks can start the lanes' kernels in different orders, fill their GPUs, and
  // deadlock. It adds to the cost of every launch, so runs with one lane go without.
  if (settings.several_lanes && !nccl.is_before(26)) {
    set_default(kLaunchOrderVariable, "1");
  }
  // The frameworks take that risk. With ordered launches, a reduction that waits in one stream
  // would hold up the later calls of all the others, and so seem exposed.
  if (settings.overlaps_groups && !nccl.is_before(26)) {
    set_default(kLaunchOrderVariable, "0");
  }
  return done;
}

bool orders_launches(const NcclLibrary& nccl) {
  const std::string order = value_of(kLaunchOrderVariable);
  return !nccl.is_before(26) && !order.empty() && order != "0";
}

bool restricts_algorithms() {
  return !first_set_of({"NCCL_ALGO", "NCCL_PROTO"}).empty();
}

std::string first_set_of(std::initializer_list<const char*> variables) {
  const auto* const found =
      std::ranges::find_if(variables, [](const char* each) { return !value_of(each).empty(); });
  return found == variables.end() ? "" : fmt::format("{}={}", *found, value_of(*found));
}

bool is_turned_off(const char* variable) {
  return value_of(variable) == "0";
}

// NCCL reads one digit, or words between bars of which ZERO wins.
bool prefers_copy_engines() {
  const std::string policy = lower_case(value_of("NCCL_CTA_POLICY"));
  return policy.starts_with('2') || std::ranges::count(split(policy, '|'), "zero") > 0;
}

}  // namespace collbench
