#include "nccl_plugins.hpp"

#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>
#include <map>
#include <string>

#include "scenario.hpp"

namespace gpu_double {
namespace {

// Its name, and then its functions.
struct Plugin {
  void* const* members = nullptr;
  int version = 0;

  template <typename... Arguments>
  void call(std::size_t member, Arguments... arguments) const {
    require(reinterpret_cast<int (*)(Arguments...)>(members[member])(arguments...) == 0,
            "a plugin returned an error, which fails the job");
  }
};

// `releases` has the first release of each version of the interface.
Plugin load(const char* name, const std::string& symbol, const std::map<int, int>& releases) {
  const std::string file(variable(name, ""));
  // These releases look for "libnccl-tuner-PATH.so" and the like.
  const bool misreads_name = nccl_version() >= 22700 && nccl_version() < 22705;
  void* const library = file.empty() || misreads_name
                            ? nullptr
                            : dlopen(file == "STATIC_PLUGIN" ? nullptr : file.c_str(), RTLD_NOW);
  Plugin plugin;
  for (const auto& [version, release] : releases) {
    if (void* const found = library != nullptr && release <= nccl_version()
                                ? dlsym(library, (symbol + std::to_string(version)).c_str())
                                : nullptr) {
      plugin = {static_cast<void* const*>(found), version};
    }
  }
  trace(plugin.version > 0 ? "loaded " + symbol + std::to_string(plugin.version) : "no " + symbol);
  return plugin;
}

const Plugin& tuner() {
  static const Plugin plugin = load("NCCL_TUNER_PLUGIN", "ncclTunerPlugin_v",
                                    {{3, 22200}, {4, 22400}, {5, 22800}, {6, 23000}});
  return plugin;
}

const Plugin& profiler() {
  static const Plugin plugin =
      load("NCCL_PROFILER_PLUGIN", "ncclProfiler_v", {{4, 22700}, {5, 22800}});
  return plugin;
}

int& wanted_events() {
  static int mask = 0;
  return mask;
}

void log_warning(int level, unsigned long /*subsystems*/, const char* /*file*/, int /*line*/,
                 const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  if (level == 2) {
    std::vfprintf(stderr, (std::string("NCCL WARN ") + format + "\n").c_str(), arguments);
  }
  va_end(arguments);
}

}  // namespace

std::unique_ptr<collbench::TunerClient> start_tuner(int ranks, int nodes) {
  return tuner().version == 0 ? nullptr
                              : std::make_unique<collbench::TunerClient>(
                                    tuner().members, tuner().version, ranks, nodes, log_warning);
}

void* start_profiler(int ranks, int rank, int nodes) {
  const char* const name = nullptr;
  const std::uint64_t hash = 7;
  auto* const log = reinterpret_cast<void*>(log_warning);
  void* context = nullptr;
  if (profiler().version == 5) {
    profiler().call(1, &context, hash, &wanted_events(), name, nodes, ranks, rank, log);
  } else if (profiler().version == 4) {
    profiler().call(1, &context, &wanted_events(), name, hash, nodes, ranks, rank, log);
  }
  return context;
}

void report_collective(void* context, const CollectiveEvent& event) {
  if (context == nullptr || (wanted_events() & 2) == 0) {
    return;
  }
  trace("the profiler was told of a collective");
  // In version 4 the type has one byte, and what follows it is padding.
  struct {
    std::uint64_t type;
    void* parent;
    int rank;
    CollectiveEvent collective;
  } descriptor{profiler().version == 4 ? 0xFF02U : 2U, nullptr, 0, event};
  void* handle = nullptr;
  profiler().call(2, context, &handle, &descriptor);
  profiler().call(3, handle);
}

void finish_profiler(void* context) {
  if (context != nullptr) {
    profiler().call(5, context);
  }
}

}  // namespace gpu_double
