#pragma once

// NCCL's environment variables, as far as the back end sets them or depends on them.

#include <optional>
#include <string>
#include <vector>

#include "collbench/backends/nccl/backend.hpp"
#include "collbench/backends/nccl/library.hpp"

namespace collbench {

inline constexpr const char* kLaunchOrderVariable = "NCCL_LAUNCH_ORDER_IMPLICIT";

// Sets what the run needs and neither the user nor the site has set, and returns it as NAME=VALUE.
// NCCL reads its variables once, so this comes before the first communicator.
std::vector<std::string> set_nccl_variables(const World& world, const NcclLibrary& nccl,
                                            const NcclSettings& settings);

// Whether the environment or one of NCCL's configuration files sets it.
bool is_configured(const std::string& variable);

// Sets a variable for as long as it lives, unless the value is empty.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;  // Null if nothing was set.
  std::optional<std::string> earlier_;
};

// Sets NCCL_ALGO and NCCL_PROTO to a choice for as long as it lives.
class ForcingVariables {
 public:
  explicit ForcingVariables(const LibraryChoice& choice);

 private:
  ScopedVariable algorithm_;
  ScopedVariable protocol_;
};

// These hold once NCCL has started, and has copied its configuration files to the environment.
bool orders_launches(const NcclLibrary& nccl);
bool prefers_copy_engines();
bool restricts_algorithms();
// NAME=VALUE for the first of them that is set, or else nothing.
std::string first_set_of(std::initializer_list<const char*> variables);
// Whether the variable is 0, for a feature that is on by default.
bool is_turned_off(const char* variable);

}  // namespace collbench
